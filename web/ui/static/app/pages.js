// The pages, each loaded when it is first opened.

/** @typedef {() => import("../lib/dom.js").Children} PageComponent */

/** @type {Map<string, {load: () => Promise<{default: PageComponent}>, tab?: string}>} */
export const pages = new Map(
  Object.entries({
    health: { load: () => import("../pages/health/index.js"), tab: "health" },
  }),
);

/** The main navigation. A page's tab is the one that is marked while it is open. */
export const tabs = [
  { tab: "grid", label: "Grid" },
  { tab: "health", label: "Health" },
  { tab: "explore", label: "Explore" },
  { tab: "views", label: "Views" },
  { tab: "events", label: "Events" },
  { tab: "status", label: "Status" },
];
