// The pages, each of whose code runs when it is first opened.

/** @typedef {() => import("../lib/dom.js").Children} PageComponent */

/** @type {Map<string, {load: () => Promise<{default: PageComponent}>, tab?: string}>} */
export const pages = new Map(
  Object.entries({
    grid: { load: () => import("../pages/grid/index.js"), tab: "grid" },
    child: { load: () => import("../pages/grid/child.js"), tab: "grid" },
    cluster: { load: () => import("../pages/cluster/index.js"), tab: "grid" },
    host: { load: () => import("../pages/host/index.js"), tab: "grid" },
    periods: { load: () => import("../pages/periods.js"), tab: "grid" },
    changes: { load: () => import("../pages/changes/index.js"), tab: "grid" },
    explore: { load: () => import("../pages/explore/index.js"), tab: "explore" },
    views: { load: () => import("../pages/views/index.js"), tab: "views" },
    wall: { load: () => import("../pages/views/wall.js") },
    events: { load: () => import("../pages/events/index.js"), tab: "events" },
    report: { load: () => import("../pages/report/index.js"), tab: "report" },
    status: { load: () => import("../pages/status/index.js"), tab: "status" },
    search: { load: () => import("../pages/search.js") },
    login: { load: () => import("../pages/login.js") },
    health: { load: () => import("../pages/health/index.js"), tab: "health" },
    alerts: { load: () => import("../pages/alerts/index.js"), tab: "alerts" },
  }),
);

/** The main navigation. A page's tab is the one that is marked while it is open. */
export const tabs = [
  { tab: "grid", label: "Grid" },
  { tab: "health", label: "Health" },
  { tab: "alerts", label: "Alerts" },
  { tab: "explore", label: "Explore" },
  { tab: "views", label: "Views" },
  { tab: "events", label: "Events" },
  { tab: "report", label: "Report" },
  { tab: "status", label: "Status" },
];
