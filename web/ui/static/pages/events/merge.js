/**
 * Joins two people's changes to the same fields. Where both changed one, mine stays and theirs is a clash.
 * @param {Record<string, string>} base what both began with
 * @param {Record<string, string>} mine
 * @param {Record<string, string>} theirs
 */
export function mergeFields(base, mine, theirs) {
  const merged = { ...mine };
  /** @type {Record<string, string>} */
  const clashes = {};
  for (const [name, value] of Object.entries(theirs)) {
    if (value === base[name] || value === mine[name]) continue;
    (mine[name] === base[name] ? merged : clashes)[name] = value;
  }
  return { merged, clashes };
}
