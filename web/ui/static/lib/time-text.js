// Times and durations as people read them. The clock is always 24-hour.
import { DAY, HOUR, MINUTE, wallClock } from "./calendar.js";

export const monthNames = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** @param {Date} wall */
export const dayText = (wall) => `${wall.getUTCDate()} ${monthNames[wall.getUTCMonth()]}`;

/**
 * @param {Date} wall
 * @param {boolean} [seconds]
 */
export const clockText = (wall, seconds) => wall.toISOString().slice(11, seconds ? 19 : 16);

/**
 * "14:05" today, "31 Jan 14:05" within half a year, and otherwise "31 Jan 2026 14:05".
 * @param {number} time
 * @param {{now: number, zone: string, seconds?: boolean}} context
 */
export function momentText(time, { now, zone, seconds }) {
  const wall = wallClock(time, zone);
  const clock = clockText(wall, seconds);
  if (Math.abs(now - time) > 180 * DAY) return `${dayText(wall)} ${wall.getUTCFullYear()} ${clock}`;
  return dayText(wall) === dayText(wallClock(now, zone)) ? clock : `${dayText(wall)} ${clock}`;
}

/**
 * "31 Jan 14:05 – 15:20", with seconds when it is short.
 * @param {number} start
 * @param {number} end
 * @param {{now: number, zone: string}} context
 */
export function spanText(start, end, { now, zone }) {
  const seconds = end - start < 10 * MINUTE;
  const [from, to] = [wallClock(start, zone), wallClock(end, zone)];
  const sameDay = end - start < DAY && dayText(from) === dayText(to);
  const endText = sameDay ? clockText(to, seconds) : momentText(end, { now, zone, seconds });
  const today = !sameDay && !endText.includes(" ") ? `${dayText(to)} ` : "";
  return `${momentText(start, { now, zone, seconds })} – ${today}${endText}`;
}

/**
 * "2027-01-31 14:05:00", which parseTime reads back.
 * @param {number} time
 * @param {string} zone
 */
export const exactText = (time, zone) => wallClock(time, zone).toISOString().slice(0, 19).replace("T", " ");

/**
 * "40 s", "12 min", "3 h 5 min", "2 d 4 h".
 * @param {number} length in seconds
 */
export function formatDuration(length) {
  const seconds = Math.max(0, Math.round(length));
  const pair = (/** @type {number} */ big, /** @type {string} */ bigName, small = 1, smallName = "s") => {
    const [whole, rest] = [Math.floor(seconds / big), Math.floor((seconds % big) / small)];
    return rest && whole < 10 ? `${whole} ${bigName} ${rest} ${smallName}` : `${whole} ${bigName}`;
  };
  if (seconds < MINUTE) return `${seconds} s`;
  if (seconds < HOUR) return pair(MINUTE, "min");
  return seconds < DAY ? pair(HOUR, "h", MINUTE, "min") : pair(DAY, "d", HOUR, "h");
}
