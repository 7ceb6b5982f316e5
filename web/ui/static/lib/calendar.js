// Unix seconds to and from the wall clock of a time zone.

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

const unitSeconds = new Map(
  Object.entries({
    "s sec second": 1,
    "m min minute": MINUTE,
    "h hr hour": HOUR,
    "d day": DAY,
    "w week": 7 * DAY,
    "mon month": 30 * DAY,
    "y year": 365 * DAY,
  }).flatMap(([names, seconds]) => names.split(" ").map((name) => [name, seconds])),
);

/**
 * Reads "now", "-2 days", "now -1 week", "now-90m" or "3 hours ago" as seconds from now.
 * @param {string} text in lower case
 */
export function parseOffset(text) {
  if (text === "now") return 0;
  const [, sign, count, unit, ago] = /^(?:now)?\s*([+-]?)\s*(\d+(?:\.\d+)?)\s*([a-z]*?)s?( ago)?$/.exec(text) ?? [];
  const seconds = unit === "" ? 1 : unitSeconds.get(unit);
  if (!seconds || !(sign || ago)) return null;
  return Math.round(Number(count) * seconds) * (sign === "+" ? 1 : -1);
}

const clockPattern = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d))?`;
const datePatterns = [
  new RegExp(String.raw`^(?<year>\d{4})-(?<month>\d\d?)-(?<day>\d\d?)(?:[ t]+${clockPattern})?$`),
  new RegExp(String.raw`^(?<month>\d\d?)/(?<day>\d\d?)/(?<year>\d{4})(?: +${clockPattern})?$`),
];
/** Further from now than this, about three centuries, is a slip of the hand. */
const farthest = 1e10;

/**
 * Reads Unix seconds, a time relative to now, "14:05" (today), "2027-01-31 14:05", RFC 3339, or ganglia-web's
 * "01/31/2027 14:05".
 * @param {string} typed
 * @param {number} now
 * @param {string} zone
 * @returns {number | null} null if it is none of these
 */
export function parseTime(typed, now, zone) {
  const text = typed.trim().toLowerCase();
  if (/^\d{1,11}$/.test(text)) return Number(text);
  const offset = parseOffset(text);
  if (offset !== null) return Math.abs(offset) < farthest ? now + offset : null;
  if (/^\d{4}-.*t.*(z|[+-]\d\d:\d\d)$/.test(text)) return Math.floor(Date.parse(text.toUpperCase()) / 1000) || null;
  const today = /^\d+:/.test(text) ? `${wallClock(now, zone).toISOString().slice(0, 10)} ` : "";
  const fields = datePatterns.map((pattern) => pattern.exec(today + text)?.groups).find(Boolean);
  if (!fields) return null;
  const [year, month, day, hour, minute, second] = ["year", "month", "day", "hour", "minute", "second"].map((name) =>
    Number(fields[name] ?? 0),
  );
  const date = new Date(Date.UTC(year, month - 1, day, hour, minute, second));
  const exists = date.getUTCMonth() === month - 1 && date.getUTCDate() === day && minute < 60 && second < 60;
  return exists ? fromWallClock(date.getTime() / 1000, zone) : null;
}
