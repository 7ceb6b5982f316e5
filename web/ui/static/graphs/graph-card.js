import { Chart } from "../chart/chart.js";
import { indexAt, latestOf } from "../chart/layers.js";
import { cursor } from "../chart/time-surface.js";
import { Failure, Loading } from "../components/feedback.js";
import { Name } from "../components/name.js";
import { html, px, useEffect, useMemo, useRef } from "../lib/dom.js";
import { formatValue } from "../lib/format.js";
import { useQuery } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { unitFor } from "../lib/units.js";
import { useHistory } from "../lib/use-api.js";
import { useNearScreen } from "../lib/use-layout.js";
import { concerns, marksOf } from "./events.js";
import { GraphMenu } from "./graph-menu.js";
import { plotOf } from "./plot.js";
import { useEvents } from "./use-events.js";

/** @import { Plot } from "../chart/layers.js" */
/** @import { Children } from "../lib/dom.js" */
/** @import { Graph, GridEvent } from "../lib/types.js" */

/** The time axis and one line of legend. */
const belowDrawing = 44;

/** @param {{plot: Plot}} props */
function Reading({ plot }) {
  const time = useStore(cursor);
  const [series] = plot.series;
  const value = time === null ? latestOf(series, plot.step) : series.values[indexAt(plot, time)];
  return html`<b class="reading">${formatValue(value, plot.units)}</b>`;
}

/**
 * Any of the API's graphs in a card. It is fetched, and kept fresh, only while it is near the window.
 * @param {object} props
 * @param {import("../lib/query.js").Params} props.params of /graph
 * @param {string} [props.title] in place of the graph's own
 * @param {string} [props.href] where the title leads
 * @param {Children} [props.subtitle] true for the graph's own: its host or cluster
 * @param {string} [props.id] names its hidden series in the address; "" for the main graph of a page
 * @param {number} [props.height] of the drawing
 * @param {number} [props.points]
 * @param {number} [props.max] the top of the axis
 * @param {GridEvent[]} [props.events] the page's, if they are for this graph's host or cluster
 * @param {import("../lib/range.js").Range} [props.range] another than the page's
 * @param {import("./graph-menu.js").MenuAction[]} [props.actions]
 * @param {(graph: Graph) => void} [props.onGraph]
 */
export function GraphCard({
  params,
  title,
  href,
  subtitle,
  id = String(params.g ?? params.m ?? params.item_id ?? params.expr ?? params.mreg),
  height = 130,
  points = 240,
  max,
  events,
  range,
  actions,
  onGraph,
}) {
  const [ref, near] = useNearScreen();
  const peaks = useQuery().get("peaks") === "1" && 1;
  const result = useHistory(near ? "graph" : null, { ...params, points, peaks }, { range });
  const kept = useRef(/** @type {Graph | undefined} */ (undefined));
  if (near) kept.current = result.data;
  const graph = kept.current;

  const plot = useMemo(() => graph && { ...plotOf(graph), max: max ?? graph.max }, [graph, max]);
  const ownEvents = useEvents(near && !events ? { c: params.c, h: params.h } : null, range);
  const isAggregate = !params.m && !params.g;
  const marks = useMemo(() => {
    const relevant = (events ?? ownEvents).filter((event) => !isAggregate || (graph && concerns(event, graph)));
    return marksOf(relevant, Boolean(params.h));
  }, [graph, events, ownEvents]);
  useEffect(() => void (graph && onGraph?.(graph)), [graph]);

  const name = title || graph?.title || String(params.g ?? params.m ?? "Graph");
  const heading = html`<${Name} text=${name} />`;
  const lone = plot?.series.length === 1 && !params.hreg;
  // The axis and the legend have no room for a unit that is a word.
  const word = graph && !lone && unitFor(0, graph.units).word.trim();
  let body = near ? html`<${Loading} what="the graph" />` : null;
  if (result.error?.status === 404) body = html`<p class="empty">Nothing to draw: ${result.error.message}.</p>`;
  else if (result.error && (!graph || result.error.status))
    body = html`<${Failure} what="the graph" error=${result.error} />`;
  else if (graph?.note) body = html`<p class="empty">${graph.note}</p>`;
  else if (plot)
    body = html`<${Chart} plot=${plot} label=${name} height=${height} marks=${marks} range=${range} legend=${!lone} id=${id} />
      ${graph?.warning && html`<p class="graph-warning" role="note">${graph.warning}</p>`}`;

  return html`<article ref=${ref} class="card graph-card" aria-busy=${near && result.loading}>
    <header>
      <h3 title=${name}>${href ? html`<a href=${href} aria-label=${name}>${heading}</a>` : heading}</h3>
      <span class="muted truncate">${subtitle === true ? graph?.subtitle : subtitle} ${word && `(${word})`}</span>
      ${lone && html`<${Reading} plot=${plot} />`}
      ${graph && html`<${GraphMenu} graph=${graph} id=${id} points=${points} actions=${actions} />`}
    </header>
    <div class="graph-body" style=${{ minHeight: px(height + (lone || params.m ? 16 : belowDrawing)) }}>${body}</div>
  </article>`;
}

/**
 * The reports of a grid, cluster or host.
 * @param {{names: string[], scope: import("../lib/query.js").Params, events: GridEvent[]}} props
 */
export function Reports({ names, scope, events }) {
  return html`<h2 class="visually-hidden">Reports</h2>
    <div class="cards reports">
      ${names.map((g) => html`<${GraphCard} key=${g} params=${{ ...scope, g }} events=${events} />`)}
    </div>`;
}
