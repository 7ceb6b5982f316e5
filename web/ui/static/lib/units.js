// Values in the units that senders declare, written so that they read naturally: 1.4 TiB, 35%, 12k/s.
import defined from "../../../../internal/units/units.json" with { type: "json" };

const ratePattern = new RegExp(defined.rate, "is");
const families = defined.families.map(({ symbols, words, rungs }) => ({
  symbols: new Map(Object.entries(symbols)),
  words: new Map(Object.entries(words)),
  rungs,
}));

/**
 * @param {string} units
 * @returns {{rungs: {size: number, suffix: string}[], own: number, per: string, word: string}} own is the size of
 *   the sender's unit; per follows each suffix; word follows a value but not an axis tick
 */
function ladderOf(units) {
  const rate = ratePattern.exec(units.trim());
  const [name, per] = rate ? [rate[1], "/s"] : [units.trim(), ""];
  for (const { symbols, words, rungs } of families) {
    const own = symbols.get(name) ?? words.get(name.toLowerCase());
    if (own) return { rungs, own, per, word: "" };
  }
  return { rungs: defined.counts, own: 1, per: "", word: name ? ` ${name}${per}` : per };
}

/**
 * The unit in which a value has the fewest digits without falling below 1. Its size is in the sender's unit.
 * @param {number} value
 * @param {string} units
 */
export function unitFor(value, units) {
  const { rungs, own, per, word } = ladderOf(units);
  // The margin makes 999.7 "1k", since it would round to 1000. Zero needs no small unit.
  const wanted = Math.abs(value) * own * 1.0005 || Math.min(own, 1);
  const { size, suffix } = rungs.findLast((rung) => rung.size <= wanted) ?? rungs[0];
  return { size: size / own, suffix: suffix + per, word };
}

/** @param {number} number */
function threeDigits(number) {
  const size = Math.abs(number);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e6) return number.toExponential(1);
  const scale = 10 ** Math.max(0, (size < 1 ? 1 : 2) - Math.floor(Math.log10(size)));
  return String((Math.sign(number) * Math.round(size * scale)) / scale);
}

/**
 * @param {number | null | undefined} value
 * @param {string} [units]
 * @param {{bare?: boolean}} [options] bare leaves off a unit that is only a word, such as "packets"
 */
export function formatValue(value, units = "", { bare = false } = {}) {
  if (value == null || !Number.isFinite(value)) return "–";
  const { size, suffix, word } = unitFor(value, units);
  return threeDigits(value / size) + suffix + (bare ? "" : word);
}

/**
 * An exact count: 20,000.
 * @param {number} count
 */
export const formatCount = (count) => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");

/**
 * "1 host", "2,000 hosts".
 * @param {number} count
 * @param {string} noun
 * @param {string} [nouns]
 */
export const plural = (count, noun, nouns = `${noun}s`) => `${formatCount(count)} ${count === 1 ? noun : nouns}`;
