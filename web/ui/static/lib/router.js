// All of a page's state lives in its query string, so links, reloads and Back just work.
import { readQuery, stickyPart, toQuery } from "./query.js";
import { Store, useStore } from "./store.js";

/** @import { Params } from "./query.js" */

export const route = new Store(readQuery(location.search));

/** The current query parameters. */
export const useQuery = () => useStore(route);

/**
 * The address of another page, over the same time range.
 * @param {Params} params
 */
export const href = (params) => `?${toQuery(params, stickyPart(route.value))}`;

/**
 * The address of this page with some parameters changed.
 * @param {Params} changes
 */
export const hrefWith = (changes) => `?${toQuery(changes, route.value)}`;

/**
 * @param {string} address a query string
 * @param {{replace?: boolean}} [options] replace keeps the step out of the Back button, as while typing
 */
export function navigate(address, { replace = false } = {}) {
  if (address === `?${route.value}`) return;
  history[replace ? "replaceState" : "pushState"](null, "", address === "?" ? location.pathname : address);
  route.set(readQuery(address));
}

/**
 * Changes parameters of this page.
 * @param {Params} changes
 * @param {{replace?: boolean}} [options]
 */
export const setQuery = (changes, options) => navigate(hrefWith(changes), options);

/** @type {Set<() => void>} */
const holders = new Set();

/**
 * Keeps Back and Forward from leaving this address, as while a form holds unsaved text.
 * @param {() => void} onHeld is told of each attempt
 * @returns {() => void} lets go
 */
export function holdAddress(onHeld) {
  holders.add(onHeld);
  return () => void holders.delete(onHeld);
}

function onHistoryStep() {
  if (holders.size === 0) return route.set(readQuery(location.search));
  // The step cannot be cancelled, only undone.
  history.pushState(null, "", `?${route.value}`);
  for (const onHeld of holders) onHeld();
}

/** Makes the Back button, and plain clicks on links that start with "?", change the page without a reload. */
export function startRouter() {
  addEventListener("popstate", onHistoryStep);
  addEventListener("click", (event) => {
    if (event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    const address = /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
    if (!address?.startsWith("?")) return;
    event.preventDefault();
    navigate(address);
  });
}
