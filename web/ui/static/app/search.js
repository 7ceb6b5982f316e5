// Instant search over clusters, hosts, metrics and views.
import { Finder } from "../components/finder.js";
import { Stopped, valueText } from "../components/metric-value.js";
import { State } from "../components/state.js";
import { html } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { displayName } from "../lib/labels.js";
import { everyLabelSet, exactly } from "../lib/pattern.js";
import { href } from "../lib/router.js";
import { useApi } from "../lib/use-api.js";
import { useDebounced } from "../lib/use-debounced.js";

/** @import { Found } from "../lib/types.js" */

/**
 * @param {Found} found
 * @returns {import("../lib/query.js").Params}
 */
function pageFor({ kind, name, cluster, host, series }) {
  if (kind === "cluster") return { c: name };
  if (kind === "grid") return { G: name };
  if (kind === "host") return { c: cluster, h: name };
  if (kind === "view") return { page: "views", vn: name };
  if (series) return { page: "explore", c: cluster, hreg: ".", mreg: everyLabelSet(name), split: "host" };
  return cluster ? { c: cluster, h: host, m: name } : { page: "explore", mreg: exactly(name) };
}

/** @param {Found} found */
function nameOf({ kind, name, series }) {
  if (series) return `${decodeURIComponent(name)}{${formatCount(series)} series}`;
  return kind === "metric" ? displayName(name) : name;
}

/**
 * A host's state if it is not up, or what a metric of one host stands at.
 * @param {{found: Found}} props
 */
function Standing({ found: { state, metric } }) {
  if (state && state !== "up" && !(metric && state === "stale")) return html`<${State} state=${state} />`;
  if (metric?.stale || metric?.stored) return html`<${Stopped} metric=${metric} />`;
  // A counter's running total is not what its graph shows.
  if (!metric || metric.counter) return null;
  return html`<span class="truncate finder-value">${valueText(metric)}</span>`;
}

/** @param {{text: string, onText: (text: string) => void, limit: number, onPicked?: () => void}} props */
export function Search({ text, onText, limit, onPicked }) {
  const q = useDebounced(text.trim(), 60);
  const { data, error, loading } = useApi(q ? "search" : null, { q, limit }, { keep: true });
  const choices = /** @type {Found[]} */ (data?.results ?? []).map((found) => ({
    kind: found.kind,
    name: nameOf(found),
    detail: [found.host, found.cluster, !found.name.startsWith(found.detail ?? "") && found.detail]
      .filter(Boolean)
      .join(" · "),
    badge: html`<${Standing} found=${found} />`,
    href: href(pageFor(found)),
  }));
  let note = data?.more && "There are more. Add a word to narrow it down.";
  if (!q) note = "Every word must match: “web01 load” finds that host’s load metrics.";
  else if (error) note = error.message;
  else if (data && choices.length === 0) note = `Nothing matches “${q}”.`;
  return html`<${Finder}
    label="Search hosts, metrics and views"
    text=${text}
    onText=${onText}
    choices=${choices}
    pending=${loading || q !== text.trim()}
    note=${note}
    onPicked=${() => {
      onPicked?.();
      scrollTo(0, 0); // What was picked may be at the top of the page that is already open.
    }}
  />`;
}
