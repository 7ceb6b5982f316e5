// The URL scheme. It keeps ganglia-web's parameter names, so that its bookmarks open the same things here.

/** @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Params */

/** What every link carries on to the next page. */
const sticky = ["r", "cs", "ce", "jr", "js", "tz", "hide-hf", "peaks"];

/** ganglia-web's tabs. */
const tabPages = new Map([
  ["v", "views"],
  ["ch", "explore"],
  ["agg", "explore"],
  ["ev", "events"],
  ["s", "search"],
  ["rot", "wall"],
  ["lvd", "views"],
]);

/**
 * Returns base with the changes made. An empty value, null or false removes a parameter.
 * @param {Params} changes
 * @param {URLSearchParams} [base]
 */
export function toQuery(changes, base) {
  const query = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    if (Array.isArray(value)) {
      query.delete(name);
      for (const item of value) query.append(name, item);
    } else if (value == null || value === "" || value === false) {
      query.delete(name);
    } else {
      query.set(name, String(value));
    }
  }
  return query;
}

/**
 * The part of a query that outlives its page: the time range and how to show it.
 * @param {URLSearchParams} query
 */
export function stickyPart(query) {
  return new URLSearchParams([...query].filter(([name]) => sticky.includes(name)));
}

/**
 * Reads a query string, ours or ganglia-web's, into our own form.
 * @param {string} search
 */
export function readQuery(search) {
  const query = new URLSearchParams();
  for (const [name, value] of new URLSearchParams(search)) {
    // PHP forms submit empty fields, and write lists as hreg[] or hreg[0].
    if (value !== "") query.append(name.replace(/^([hm]reg)\[\d*\]$/, "$1"), value);
  }
  if (query.has("page")) return query;
  const tab = query.get("tab") ?? "";
  return toQuery(
    {
      page: query.has("dg") ? "explore" : tabPages.get(tab),
      split: query.has("dg") ? "series" : tab === "ch" && "metric",
      tab: null,
      dg: null,
    },
    query,
  );
}

/**
 * Names the page that a query asks for.
 * @param {URLSearchParams} query
 */
export function pageOf(query) {
  const named = query.get("page");
  if (named) return named;
  if (query.has("G")) return "child";
  if (query.has("h")) return query.has("c") ? "host" : "search";
  return query.has("c") ? "cluster" : "grid";
}
