// Labels travel in a metric's name, as in "disk_read;device=sda". This follows internal/model/labels.go.

/** @typedef {[name: string, value: string]} Label */

const labelled = /^[^;]+(;[A-Za-z_]\w*=[^;]+)+$/;

/** These say where an exporter's series is from, and so tell the least. */
const origin = ["instance", "job"];

/**
 * @param {string} name
 * @returns {{base: string, labels: Label[]}} a name in any other form is all base
 */
export function splitLabels(name) {
  const whole = { base: name, labels: [] };
  if (!labelled.test(name) || /[^!-~]|["'&<>:]/.test(name)) return whole;
  const [base, ...tags] = name.split(";");
  try {
    /** @type {Label[]} */
    const labels = tags.map((tag) => [tag.split("=", 1)[0], decodeURIComponent(tag.slice(tag.indexOf("=") + 1))]);
    const sorted = labels.every(([label], i) => i === 0 || labels[i - 1][0] < label);
    return sorted ? { base: decodeURIComponent(base), labels } : whole;
  } catch {
    return whole;
  }
}

/**
 * A name as people read it: disk_read{device="sda"}.
 * @param {string} name
 */
export function displayName(name) {
  const { base, labels } = splitLabels(name);
  const ordered = labels.toSorted(([a], [b]) => Number(origin.includes(a)) - Number(origin.includes(b)));
  return labels.length ? `${base}{${ordered.map(([label, value]) => `${label}="${value}"`).join(", ")}}` : name;
}

/**
 * A name's own labels, in brief: "device=sda".
 * @param {string} name
 */
export function labelText(name) {
  const own = splitLabels(name).labels.filter(([label]) => !origin.includes(label));
  return own.map((label) => label.join("=")).join(" ");
}

/**
 * The part of a name that all its label sets share, as it is written there.
 * @param {string} name
 */
export const familyOf = (name) => (splitLabels(name).labels.length ? name.split(";", 1)[0] : name);
