// The patterns that users type to pick hosts and metrics: regular expressions, unanchored and case-blind.

/**
 * @param {string} text
 * @returns {RegExp | null} null if the text is no regular expression
 */
export function readPattern(text) {
  try {
    return new RegExp(text, "i");
  } catch {
    return null;
  }
}

/**
 * A pattern that matches just this name.
 * @param {string} name
 */
export const exactly = (name) => `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;

/**
 * A pattern that matches a metric's name with any labels.
 * @param {string} family
 * @param {string} [tag] that must be among them, such as ";job=node"
 */
export function everyLabelSet(family, tag) {
  const literal = (/** @type {string} */ text) => exactly(text).slice(1, -1);
  return `^${literal(family)}${tag ? `(;.*)?${literal(tag)}` : ""}(;|$)`;
}

/** Compares names as people do: node9 comes before node10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;
