// Any hosts × any metrics, by pattern or by expression.
import { Segmented } from "../../components/controls.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { Page } from "../../components/page.js";
import { VirtualGrid } from "../../components/virtual-grid.js";
import { GraphCard } from "../../graphs/graph-card.js";
import { paramsOf } from "../../graphs/plot.js";
import { useEvents } from "../../graphs/use-events.js";
import { html, useMemo, useState } from "../../lib/dom.js";
import { formatCount, plural } from "../../lib/format.js";
import { href, hrefWith, setQuery, useQuery } from "../../lib/router.js";
import { useHistory } from "../../lib/use-api.js";
import { ExploreByExpression } from "./expression.js";
import { ExploreForm } from "./form.js";
import { SeriesTable } from "./series-table.js";
import { panelsOf, splits } from "./split.js";

/** @import { Params } from "../../lib/query.js" */
/** @import { Graph, GridEvent, Match } from "../../lib/types.js" */
/** @import { Panel } from "./split.js" */

const graphParams = ["c", "hreg", "mreg", "gtype", "ts", "gs", "show_total", "title", "vl", "x", "n", "scale"];

/** @param {{params: Params, match: Match, events: GridEvent[]}} props */
function OneGraph({ params, match, events }) {
  const [graph, setGraph] = useState(/** @type {Graph | null} */ (null));
  if (match.series_count > match.series_limit) {
    return html`<${Empty} title="${plural(match.series_count, "series", "series")} are too many for one graph">
      The most is ${formatCount(match.series_limit)}. Narrow the patterns, or${" "}
      <a href=${hrefWith({ split: "host" })}>draw a graph for each host</a>.
    <//>`;
  }
  return html`<${GraphCard} id="" params=${params} subtitle=${plural(match.series_count, "series", "series")} height=${320} points=${match.series_count > 100 ? 240 : 600} events=${events} onGraph=${setGraph} />
    ${graph && html`<${SeriesTable} graph=${graph} />`}`;
}

/** @param {{split: string, params: Params, match: Match, events: GridEvent[]}} props */
function ManyGraphs({ split, params, match, events }) {
  const groups = useMemo(() => [{ items: panelsOf(split, params, match) }], [split, params, match]);
  const shown = groups[0].items.length;
  const all = { metric: match.metric_count, host: match.holder_count }[split] ?? match.series_count;
  const isCut = split === "metric" ? match.metrics.length < all : shown < all;
  return html`${isCut && html`<${Notice}>These are the first ${formatCount(shown)} of ${formatCount(all)} graphs. Narrow the patterns to see the others.<//>`}
    <${VirtualGrid} groups=${groups} minWidth=${split === "series" ? 310 : 400} itemHeight=${split === "series" ? 196 : 248}>
      ${(/** @type {Panel} */ { key, page, ...card }) => html`<${GraphCard} key=${key} id="" ...${card} href=${page && href(page)} events=${card.params.h ? undefined : events} />`}
    <//>`;
}

function ExploreByPatterns() {
  const query = useQuery();
  const split = splits.find(({ value }) => value === query.get("split"))?.value;
  const text = String(new URLSearchParams([...query].filter(([name]) => graphParams.includes(name))));
  const params = useMemo(() => ({ hreg: ".", mreg: ".", ...paramsOf(text) }), [text]);
  const asked = query.has("mreg") || (query.has("hreg") && Boolean(split));
  const matched = useHistory(asked ? "match" : null, { c: query.get("c"), hreg: params.hreg, mreg: params.mreg });
  const events = useEvents();

  /** @param {Match} match */
  function graphs(match) {
    if (match.series_count === 0) {
      return html`<${Empty} title=${match.host_count ? "No metric matches on these hosts" : "No host matches"}>
        Patterns are regular expressions. They match any part of a name, in either case.
      <//>`;
    }
    if (split) return html`<${ManyGraphs} split=${split} params=${params} match=${match} events=${events} />`;
    return html`<${OneGraph} key=${text} params=${params} match=${match} events=${events} />`;
  }

  return html`<${ExploreForm} />
    ${
      asked
        ? html`<${Loaded} result=${matched} what="the matching series">${graphs}<//>`
        : html`<${Empty} title="Choose metrics to draw">
          Type a pattern above, or start from the <a href=${hrefWith({ mreg: "^load_one$" })}>load of these hosts</a> or their${" "}
          <a href=${hrefWith({ mreg: "^bytes_in$", gtype: "stack" })}>incoming traffic, stacked</a>. To compare a few hosts on
          every metric, name them and choose “Per metric”.
        <//>`
    }`;
}

const inputs = [
  { value: "patterns", label: "Patterns" },
  { value: "expression", label: "Expression", title: "PromQL" },
];

export default function ExplorePage() {
  const query = useQuery();
  const input = query.get("input") ?? (query.has("expr") ? "expression" : "patterns");
  const choice = html`<${Segmented} label="Explore by" options=${inputs} value=${input} onChange=${(/** @type {string} */ chosen) => setQuery({ input: chosen, hide: null, only: null })} />`;
  return html`<${Page} title="Explore" badge=${choice}>
    <${input === "expression" ? ExploreByExpression : ExploreByPatterns} />
  <//>`;
}
