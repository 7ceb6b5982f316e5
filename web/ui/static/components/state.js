// Every state has a shape and a word of its own, so that colour is never the only signal.
import { useNow } from "../lib/clock.js";
import { html } from "../lib/dom.js";
import { formatDuration, formatTime } from "../lib/format.js";

const disc = "M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13z";

/** Each is a filled shape and the sign cut out of it. */
const glyphs = {
  ok: [disc, "M5.2 8.2l2 2 3.6-4"],
  warn: ["M8 1.2 15.2 14H.8z", "M8 6v3.6M8 11.8v.1"],
  stale: [disc, "M8 4.6V8l2.4 1.5"],
  bad: ["M3.5 2h9L14 3.5v9L12.5 14h-9L2 12.5v-9z", "M5.6 5.6l4.8 4.8M10.4 5.6l-4.8 4.8"],
  split: ["M8 .6 15.4 8 8 15.4.6 8z", "M8.8 3.5 6.8 7.5l2.4 1-2 4"],
  hushed: [disc, "M6.4 5.6v4.8M9.6 5.6v4.8"],
  unknown: [disc, "M6.2 6.3a1.8 1.8 0 1 1 2.7 1.6C8.3 8.2 8 8.6 8 9.2M8 11.4v.1"],
};

/** @type {Record<string, keyof typeof glyphs | undefined>} */
const tones = {
  ok: "ok",
  up: "ok",
  degraded: "warn",
  warning: "warn",
  flapping: "warn",
  stale: "stale",
  down: "bad",
  unavailable: "bad",
  data_loss: "bad",
  split: "split",
  critical: "bad",
  pending: "stale",
  silenced: "hushed",
  muted: "hushed",
  maintenance: "hushed",
};

/**
 * The tone of a state, which names its colour tokens and CSS class. Unreachable and anything else is unknown.
 * @param {string} state
 */
export const toneOf = (state) => tones[state] ?? "unknown";

/** @param {string} state */
export const nameOf = (state) =>
  state === "ok" ? "OK" : state.charAt(0).toUpperCase() + state.slice(1).replace("_", " ");

/** @param {{state: string}} props */
export function StateIcon({ state }) {
  const tone = toneOf(state);
  const [shape, sign] = glyphs[tone];
  return html`<svg class="state-icon ${tone}" viewBox="0 0 16 16" aria-hidden="true">
    <path d=${shape} /><path d=${sign} />
  </svg>`;
}

/**
 * A state's shape and its name, or the given words.
 * @param {{state: string, children?: import("../lib/dom.js").Children}} props
 */
export function State({ state, children }) {
  return html`<span class="state ${toneOf(state)}"><${StateIcon} state=${state} />${children ?? nameOf(state)}</span>`;
}

/**
 * "since 03:12 · 4 h 5 min".
 * @param {{time: number | null, until?: number}} props
 */
export function Since({ time, until }) {
  const now = useNow();
  if (!time) return null;
  const length = (until ?? now) - time;
  const rounded = length > 120 ? length - (length % 60) : length;
  return html`<span class="since">since ${formatTime(time)} · <b>${formatDuration(rounded)}</b></span>`;
}
