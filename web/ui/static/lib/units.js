// Values in the units that senders declare, written so that they read naturally: 1.4 TiB, 35%, 12k/s.

/**
 * A family of units, from the smallest up.
 * @typedef {object} Ladder
 * @property {[size: number, suffix: string][]} rungs sizes are in the sender's unit
 * @property {string} word what follows a value but not an axis tick
 */

/**
 * @param {number} base
 * @param {string[]} suffixes
 * @param {number} own the index of the sender's unit
 * @returns {Ladder["rungs"]}
 */
const powers = (base, suffixes, own) => suffixes.map((suffix, i) => [base ** (i - own), suffix]);

const binaryBytes = [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"];
const decimalBytes = [" B", " kB", " MB", " GB", " TB", " PB", " EB"];
const bits = [" bit", " kbit", " Mbit", " Gbit", " Tbit"];
const hertz = [" Hz", " kHz", " MHz", " GHz"];

/** @param {number} own the sender's unit in seconds @returns {Ladder["rungs"]} */
const durations = (own) =>
  Object.entries({ " µs": 1e-6, " ms": 1e-3, " s": 1, " min": 60, " h": 3600, " d": 86400 }).map(([suffix, size]) => [
    size / own,
    suffix,
  ]);

/**
 * gmond's "KB" is 1,024 bytes and its "GB" is 10⁹, so each stays in the family where its number is right.
 * @type {[RegExp, Ladder["rungs"]][]}
 */
const known = [
  [/^(%|percent|pct)$/i, [[1, "%"]]],
  [/^(B|[Bb]ytes?|BYTES)$/, powers(1024, binaryBytes, 0)],
  [/^([Kk]i?B|[Kk][Bb]ytes)$/, powers(1024, binaryBytes, 1)],
  [/^MiB$/, powers(1024, binaryBytes, 2)],
  [/^GiB$/, powers(1024, binaryBytes, 3)],
  [/^MB$/, powers(1000, decimalBytes, 2)],
  [/^GB$/, powers(1000, decimalBytes, 3)],
  [/^bits?$/i, powers(1000, bits, 0)],
  [/^mhz$/i, powers(1000, hertz, 2)],
  [/^(s|secs?|seconds?)$/i, durations(1)],
  [/^(ms|msecs?|millis|milliseconds?)$/i, durations(1e-3)],
  [/^(us|µs|usecs?|microseconds?)$/i, durations(1e-6)],
];
const counts = powers(1000, ["", "k", "M", "G", "T", "P", "E"], 0);

/**
 * @param {string} units
 * @returns {Ladder}
 */
function ladderOf(units) {
  const [, name, rate] = /^(.*?)(\s*(?:\/|per )\s*s(?:ec(?:ond)?)?)?$/is.exec(units.trim()) ?? [];
  const perSecond = rate ? "/s" : "";
  const rungs = known.find(([pattern]) => pattern.test(name))?.[1];
  if (rungs) return { rungs: rungs.map(([size, suffix]) => [size, suffix + perSecond]), word: "" };
  return { rungs: counts, word: name ? ` ${name}${perSecond}` : perSecond };
}

/**
 * The unit in which a value has the fewest digits without falling below 1.
 * @param {number} value
 * @param {string} units
 */
export function unitFor(value, units) {
  const { rungs, word } = ladderOf(units);
  // The margin makes 999.7 "1k", since it would round to 1000.
  const fitting = rungs.findLast(([size]) => size <= Math.abs(value) * 1.0005);
  const zero = rungs.find(([size]) => size === 1 && rungs.at(-1)?.[1] === " d");
  const [size, suffix] = fitting ?? (value === 0 && zero ? zero : rungs[0]);
  return { size, suffix, word };
}

/** @param {number} number */
function threeDigits(number) {
  const size = Math.abs(number);
  if (size !== 0 && (size < 1e-4 || size >= 1e6)) return number.toExponential(1);
  return String(size >= 100 ? Math.round(number) : Number(number.toPrecision(size < 1 ? 2 : 3)));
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
