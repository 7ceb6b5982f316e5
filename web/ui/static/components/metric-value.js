// A metric's last value, or since when it has had none.
import { html } from "../lib/dom.js";
import { formatTime, formatValue } from "../lib/format.js";
import { State } from "./state.js";

/** @import { Metric } from "../lib/types.js" */

const timeNames = ["boottime", "sys_clock"];

/**
 * A value as its graph would give it. A constant is as its sender wrote it, unless it is a time or has a unit in which
 * it reads better.
 * @param {Metric} metric
 */
export function valueText({ name, type, constant, value = "", units = "" }) {
  const number = value.trim() ? Number(value) : NaN;
  if (type === "string" || !Number.isFinite(number)) return `${value} ${units}`;
  if (type === "timestamp" || timeNames.includes(name)) return Math.abs(number) < 1e11 ? formatTime(number) : value;
  return !constant || /^([KMG]?B|bytes|MHz)$/i.test(units) ? formatValue(number, units) : `${value} ${units}`;
}

/** @param {{metric: Metric}} props one that is stale, or that only history has */
export function Stopped({ metric: { stored, updated } }) {
  if (stored) return html`<${State} state="retired">No longer sent<//>`;
  return html`<${State} state="stale">Stopped${updated && ` at ${formatTime(updated)}`}<//>`;
}
