// What components use to turn numbers and times into text, in the page's time zone.
import { clock, zone } from "./clock.js";
import { momentText, spanText } from "./time-text.js";

export { formatDuration } from "./time-text.js";
export { formatCount, formatValue, plural } from "./units.js";

/**
 * @param {number} time
 * @param {{seconds?: boolean}} [options]
 */
export const formatTime = (time, { seconds } = {}) => momentText(time, { now: clock.value, zone: zone(), seconds });

/**
 * @param {number} start
 * @param {number} end
 */
export const formatSpan = (start, end) => spanText(start, end, { now: clock.value, zone: zone() });
