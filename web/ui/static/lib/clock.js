// The present, the time zone and the range, kept current for the whole page.
import { isZone } from "./calendar.js";
import { readRange, spanParams } from "./range.js";
import { route, setQuery } from "./router.js";
import { Store, useStore } from "./store.js";

/** gmetad's usual polling interval. */
const refreshSeconds = 15;
/** A long live range gains nothing visible in one refresh, so it waits for this share of its length, or a minute. */
const visibleShare = 1 / 500;

let serverAhead = 0;

/** gmetad's time, which is what its history is kept in, even when this computer's clock is wrong. */
export const currentTime = () => Math.floor(Date.now() / 1000 + serverAhead);

/** The time of the last refresh. */
export const clock = new Store(currentTime());

/** The IANA name of the zone that times are shown in, or "" for the browser's. */
export function zone() {
  const name = route.value.get("tz") ?? "";
  return isZone(name) ? name : "";
}

/** The same zone by name, for gmetad. */
export const zoneName = () => zone() || new Intl.DateTimeFormat().resolvedOptions().timeZone;

const range = new Store(readRange(route.value, clock.value, zone()));

/** The time range of the page. */
export const useRange = () => useStore(range);

/** The present, as of the last refresh. */
export const useNow = () => useStore(clock);

/**
 * @param {number} start
 * @param {number} end
 */
export const zoomTo = (start, end) => setQuery(spanParams(start, end));

/** Brings the clock and a live range up to the present. */
export function refresh() {
  clock.set(currentTime());
  if (range.value.live) range.set(readRange(route.value, clock.value, zone()));
}

/**
 * Notes gmetad's time, as seen in an answer. Differences that a slow answer could explain are ignored.
 * @param {number} serverTime
 */
export function syncClock(serverTime) {
  if (!(Math.abs(serverTime - currentTime()) > 2 * refreshSeconds)) return;
  serverAhead = serverTime - Date.now() / 1000;
  refresh();
}

function updateRange() {
  const old = range.value;
  const next = readRange(route.value, clock.value, zone());
  const moved = next.live && Math.abs(next.end - old.end) >= Math.min((next.end - next.start) * visibleShare, 60);
  if (moved || next.key !== old.key || next.live !== old.live || next.problem !== old.problem) range.set(next);
}

/** Starts the refreshes. A hidden tab makes none, and catches up when it is shown. */
export function startClock() {
  const refreshIfVisible = () => document.hidden || clock.set(currentTime());
  setInterval(refreshIfVisible, refreshSeconds * 1000);
  document.addEventListener("visibilitychange", refreshIfVisible);
  clock.subscribe(updateRange);
  route.subscribe(updateRange);
}
