// One graph, large, and then at every preset. It takes graph.php's parameters.
import { Empty } from "../components/feedback.js";
import { Page, Section } from "../components/page.js";
import { GraphCard } from "../graphs/graph-card.js";
import { paramsOf } from "../graphs/plot.js";

import { useNow } from "../lib/clock.js";
import { html, useState } from "../lib/dom.js";
import { stickyPart } from "../lib/query.js";
import { presetParams, presetRange, presets } from "../lib/range.js";
import { href, hrefWith, setQuery, useQuery } from "../lib/router.js";
import { SeriesTable } from "./explore/series-table.js";

/** @import { Graph } from "../lib/types.js" */

/** Parameters of this page, or of an image, that do not say which graph it is. */
const otherParams = ["page", "format", "width", "height", "z", "st", "G", "by", "hide", "only"];

export default function PeriodsPage() {
  const query = useQuery();
  const now = useNow();
  const [graph, setGraph] = useState(/** @type {Graph | null} */ (null));
  const [c, h] = [query.get("c"), query.get("h")];

  const times = stickyPart(query);
  const own = new URLSearchParams([...query].filter(([name]) => !times.has(name) && !otherParams.includes(name)));
  const params = { c: query.get("G"), ...paramsOf(own) };
  const trail = [
    { label: "Grid", href: href({}) },
    ...(c ? [{ label: c, href: href({ c }) }] : []),
    ...(h ? [{ label: h, href: href({ c, h }) }] : []),
  ];
  if (own.size === 0) {
    return html`<${Page} title="All periods"><${Empty} title="No graph chosen">Open any graph’s menu, and choose “Enlarge”.<//><//>`;
  }

  const previous = query.get("ts") === "1";
  const tools = html`<label class="inline-field">
    <input type="checkbox" checked=${previous} onChange=${() => setQuery({ ts: !previous && 1 })} />Previous period
  </label>`;
  return html`<${Page} title=${graph?.title ?? "Graph"} trail=${trail}>
    <${GraphCard} id="" params=${params} subtitle=${true} height=${300} points=${700}  onGraph=${setGraph} />
    ${graph && graph.series.length <= 10 && html`<${SeriesTable} graph=${graph} />`}
    <${Section} title="All periods" tools=${tools}>
      <div class="cards periods">
        ${presets.map(({ name, label, seconds }) => {
          // A longer period moves on, and is fetched again, less often.
          const range = presetRange(name, now - (now % Math.min(seconds / 240, 300)));
          return html`<${GraphCard} key=${name} id="" params=${params} title=${label} href=${hrefWith(presetParams(name))} range=${range} />`;
        })}
      </div>
    <//>
  <//>`;
}
