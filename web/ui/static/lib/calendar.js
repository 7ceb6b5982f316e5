// Unix seconds to and from the wall clock of a time zone, and from what people type.
import grammar from "../../../param/times.json" with { type: "json" };

export const MINUTE = 60;
export const HOUR = 3600;
export const DAY = 86400;

/** @type {Map<string, Intl.DateTimeFormat>} */
const offsetFormats = new Map();

/**
 * Seconds that a zone is ahead of UTC at a moment. It throws a RangeError for an unknown zone.
 * @param {number} time
 * @param {string} zone an IANA name, or "" for the browser's own
 */
function zoneOffset(time, zone) {
  if (!zone) return -new Date(time * 1000).getTimezoneOffset() * MINUTE;
  let format = offsetFormats.get(zone);
  if (!format) {
    format = new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
    offsetFormats.set(zone, format);
  }
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(time * 1000)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}

/** @param {string} zone */
export function isZone(zone) {
  try {
    zoneOffset(0, zone);
    return true;
  } catch {
    return false;
  }
}

/**
 * A Date whose UTC fields are what a clock in the zone shows.
 * @param {number} time
 * @param {string} zone
 */
export const wallClock = (time, zone) => new Date((time + zoneOffset(time, zone)) * 1000);

/**
 * The moment at which a clock in the zone shows the given reading.
 * @param {number} reading the clock's fields, read as if they were UTC, in seconds
 * @param {string} zone
 */
export const fromWallClock = (reading, zone) => reading - zoneOffset(reading - zoneOffset(reading, zone), zone);

const [unixPattern, lengthPattern, termPattern] = [grammar.unix, grammar.length, grammar.term].map(
  (text) => new RegExp(text),
);
const datePatterns = grammar.dates.map((date) => new RegExp(date.replace("CLOCK", grammar.clock)));

/** The longest range, in seconds. */
export const longestRange = grammar.longest;

const unitNamed = (/** @type {string} */ name) => grammar.units.find(({ names }) => names.includes(name));
const normal = (/** @type {string} */ text) => text.trim().toLowerCase();

/**
 * Reads a length such as "day", "2hr" or "90m", in seconds.
 * @param {string} typed
 */
export function parseLength(typed) {
  const [, count = 1, unit] = lengthPattern.exec(normal(typed)) ?? [];
  const seconds = Math.round(Number(count) * (unitNamed(unit)?.seconds ?? 0));
  return seconds > 0 && seconds <= longestRange ? seconds : null;
}

/**
 * Reads "now", "-2 days", "now -1 week", "3 hours ago" or "-1d2h". Months are those of UTC, so that a link means
 * the same in every zone.
 * @param {string} text
 * @param {number} now
 */
function parseRelative(text, now) {
  const ago = text.endsWith(" ago");
  let rest = text.replace(/^now| ago$/g, "");
  let [sign, months, seconds] = [ago ? -1 : 0, 0, 0];
  for (let fallback = "s"; rest; fallback = "") {
    const term = termPattern.exec(rest);
    if (!term || (ago && term[1])) return null;
    if (term[1]) sign = Number(`${term[1]}1`);
    const [count, unit] = [Number(term[2]), unitNamed(term[3] || fallback)];
    if (!sign || !unit || count * unit.seconds > longestRange || (unit.months && count % 1)) return null;
    if (unit.months) months += sign * count * unit.months;
    else seconds += sign * Math.round(count * unit.seconds);
    rest = rest.slice(term[0].length);
  }
  const date = new Date(now * 1000);
  return text ? date.setUTCMonth(date.getUTCMonth() + months) / 1000 + seconds : null;
}

/**
 * Whether a time moves with the clock.
 * @param {string} typed
 */
export const isRelative = (typed) => parseRelative(normal(typed), 0) !== null;

/**
 * @param {string} text
 * @param {number} now
 * @param {string} zone
 */
function parseDate(text, now, zone) {
  const fields = datePatterns.map((pattern) => pattern.exec(text)?.groups).find(Boolean);
  if (!fields) return null;
  const number = (/** @type {string} */ name) => Number(fields[name] ?? 0);
  const today = wallClock(now, zone);
  let [year, month] = fields.year
    ? [number("year"), number("month") - 1]
    : [today.getUTCFullYear(), today.getUTCMonth()];
  const day = fields.year ? number("day") : today.getUTCDate();
  if (fields.year?.length === 2) year = 1969 + ((year + 31) % 100);
  if (fields.monthName) month = grammar.months.indexOf(fields.monthName);
  const date = new Date(Date.UTC(year, month, day));
  const exists =
    date.getUTCFullYear() === year &&
    date.getUTCMonth() === month &&
    date.getUTCDate() === day &&
    Math.max(number("hour"), number("zoneHour")) < 24 &&
    Math.max(number("minute"), number("second"), number("zoneMinute")) < 60;
  if (!exists) return null;
  const reading = date.getTime() / 1000 + number("hour") * HOUR + number("minute") * MINUTE + number("second");
  if (!fields.zone) return fromWallClock(reading, zone);
  return reading - (fields.sign === "-" ? -1 : 1) * (number("zoneHour") * HOUR + number("zoneMinute") * MINUTE);
}

/**
 * Reads Unix seconds, a time relative to now, "14:05" (today), or a date, just as gmetad does.
 * @param {string} typed
 * @param {number} now
 * @param {string} zone
 * @returns {number | null} null if it is none of these
 */
export function parseTime(typed, now, zone) {
  const text = normal(typed);
  const time = unixPattern.test(text) ? Number(text) : (parseRelative(text, now) ?? parseDate(text, now, zone));
  return time !== null && time >= 0 && time <= grammar.latest ? time : null;
}
