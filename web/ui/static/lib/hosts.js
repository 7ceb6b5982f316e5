// Hosts are chosen by a list as Slurm writes them, or by a pattern. web/param/hosts.go tells the two apart in the same way.
import { readPattern } from "./pattern.js";

const patternOnly = /[\\^$*+?(){}|]/;
const listOnly = /,|\[\d{2,}-\d+\]|\[\d+-\d{2,}\]/;
const digitRange = /\[([1-9]-\d|0-[0-8])\]/;
const wellFormed = /^([^[\]]|\[ *\d+ *(- *\d+ *)?(, *\d+ *(- *\d+ *)?)*\])+$/;
const address = /^[\d.]+$/;
const [mostBrackets, mostDigits] = [4, 18];

/** @typedef {{text: string, ranges: {low: number, high: number, width: number}[]}} Part */
/** @typedef {{kind: "list" | "pattern", test: (host: string) => boolean}} HostChoice */

/** @param {string} item @returns {Part[]} text and brackets in turn */
function partsOf(item) {
  return item.split("]").map((piece) => {
    const [text, inside] = piece.split("[");
    const ranges = (inside?.split(",") ?? []).map((range) => {
      const [low, high = low] = range.split("-").map((number) => number.trim());
      return { low: Number(low), high: Number(high), width: low.length };
    });
    return { text, ranges };
  });
}

/** @param {Part[]} parts @param {string} name @returns {boolean} */
function has([{ text, ranges }, ...later], name) {
  if (!name.startsWith(text)) return false;
  const rest = name.slice(text.length);
  if (later.length === 0) return rest === "";
  for (let length = 1; length <= mostDigits && /\d/.test(rest.charAt(length - 1)); length++) {
    const digits = rest.slice(0, length);
    const number = Number(digits);
    const listed = ranges.some(
      ({ low, high, width }) => low <= number && number <= high && String(number).padStart(width, "0") === digits,
    );
    if (listed && has(later, rest.slice(length))) return true;
  }
  return false;
}

/** @param {string} text @returns {HostChoice | null} */
function readList(text) {
  if (patternOnly.test(text) || !wellFormed.test(text)) return null;
  const items = (text.toLowerCase().match(/(\[[^\]]*\]|[^\s,])+/g) ?? []).map(partsOf);
  const faulty = (/** @type {Part[]} */ parts) =>
    parts.length > mostBrackets + 1 || parts.some(({ ranges }) => ranges.some(({ low, high }) => low > high));
  if (items.length === 0 || items.some(faulty)) return null;
  const contains = (/** @type {string} */ name) => items.some((parts) => has(parts, name.toLowerCase()));
  return { kind: "list", test: (host) => contains(host) || (!address.test(host) && contains(host.split(".")[0])) };
}

/**
 * Reads a host list or a pattern. A text that could be either, such as n[1-4], is a list if that names a known host.
 * @param {string} text
 * @param {string[]} known
 * @returns {HostChoice | null} null if it is neither
 */
export function readHosts(text, known) {
  const list = readList(text);
  if (list && (listOnly.test(text) || (digitRange.test(text) && known.some(list.test)))) return list;
  const pattern = readPattern(text);
  return pattern && { kind: "pattern", test: (host) => pattern.test(host) };
}

/** @param {string} kind */
export const readAsWords = (kind) =>
  ({ list: "Read as a host list", pattern: "Read as a pattern", both: "Read as a host list and a pattern" })[kind];
