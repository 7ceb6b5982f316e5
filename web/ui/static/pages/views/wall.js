// A display for the wall: it shows a view, or every view in turn, a screenful at a time.
import { Select } from "../../components/controls.js";
import { Empty, Loaded } from "../../components/feedback.js";
import { IconButton } from "../../components/icon.js";
import { Limited } from "../../components/limited.js";
import { entriesOf, useAlerts, useHealthProblems, withConsequences } from "../../components/problems.js";
import { State } from "../../components/state.js";
import { useRange } from "../../lib/clock.js";
import { html, useEffect, useState } from "../../lib/dom.js";
import { formatDuration, formatSpan } from "../../lib/format.js";
import { href, navigate, setQuery, useQuery } from "../../lib/router.js";
import { useApi } from "../../lib/use-api.js";
import { useWidth } from "../../lib/use-layout.js";
import { gravity } from "../health/model.js";
import { ViewGraphs } from "./view-graphs.js";

/** @import { Grid, View, Views } from "../../lib/types.js" */

const perScreen = 4;
const usualSeconds = 30;
/** Taken by the bar above, and by each card's title, time axis and legend. */
const room = { bar: 84, card: 118 };

function WorstProblem() {
  const { data, error } = useApi("grid");
  const grid = /** @type {Grid | undefined} */ (data);
  const health = useHealthProblems();
  const alerts = useAlerts();
  if (error) return html`<${State} state="unknown">Problems unknown<//>`;
  if (!grid || !health || !alerts) return null;
  const [first, ...others] = entriesOf(grid.problems, health, alerts);
  if (!first) return html`<${State} state="ok">No problems<//>`;
  const worst = withConsequences(first).reduce((a, b) => (gravity(b) > gravity(a) ? b : a));
  return html`<${State} state=${worst.state}><span class="truncate">${worst.title}${others.length > 0 && `, and ${others.length} more`}</span><//>`;
}

/** @param {{view: View, screen: number}} props */
function Screen({ view, screen }) {
  const [ref, width] = useWidth();
  const graphs = view.graphs.slice(screen * perScreen, (screen + 1) * perScreen);
  const columns = graphs.length > 2 && width > 800 ? 2 : 1;
  const height = Math.max(100, Math.floor((innerHeight - room.bar) / Math.ceil(graphs.length / columns)) - room.card);
  return html`<div ref=${ref} class="cards" style=${{ gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))` }}>
    ${graphs.length === 0 && html`<${Empty} title="This view has no graphs" />`}
    <${ViewGraphs} graphs=${graphs} commonAxis=${view.common_y_axis} height=${height} />
  </div>`;
}

export default function WallPage() {
  const query = useQuery();
  const range = useRange();
  const vn = query.get("vn");
  const seconds = Math.min(Math.max(1, Number(query.get("timeout")) || usualSeconds), 86400);
  const list = useApi(vn ? null : "views");
  const names = vn ? [vn] : (/** @type {Views | undefined} */ (list.data)?.views.map(({ name }) => name) ?? []);
  const [place, setPlace] = useState({ turn: 0, screen: 0 });
  const [paused, setPaused] = useState(false);
  const name = names.at(place.turn % names.length);
  const view = useApi(name ? "view" : null, { vn: name });
  const screens = Math.max(1, Math.ceil((view.data?.graphs.length ?? 0) / perScreen));
  const screen = Math.min(place.screen, screens - 1);

  /** @param {number} by */
  function step(by) {
    const within = screen + by >= 0 && screen + by < screens;
    setPlace(within ? { ...place, screen: screen + by } : { turn: place.turn + by, screen: by > 0 ? 0 : Infinity });
  }

  useEffect(() => {
    const timer = paused ? undefined : setTimeout(() => step(1), seconds * 1000);
    return () => clearTimeout(timer);
  }, [place, paused, seconds, screens]);
  useEffect(() => void (document.title = `${name ?? "Wall display"} · Ganglion`), [name]);

  const options = [...new Set([10, 30, 60, 300, seconds])].map((n) => ({ value: String(n), label: formatDuration(n) }));
  return html`<div class="page wall">
    <header>
      <h1 class="truncate">${name ?? "Wall display"}</h1>
      <span class="muted">${screens > 1 && `${screen + 1} of ${screens} · `}${formatSpan(range.start, range.end)}</span>
      <${WorstProblem} />
      <${Limited} />
      <div class="tools">
        <${Select} label="Every" options=${options} value=${String(seconds)} onChange=${(/** @type {string} */ timeout) => setQuery({ timeout })} />
        ${vn && html`<a class="button quiet" href=${href({ page: "wall", timeout: query.get("timeout") })}>All views</a>`}
        <${IconButton} icon="left" label="Previous" onClick=${() => step(-1)} />
        <${IconButton} icon=${paused ? "play" : "pause"} label=${paused ? "Resume" : "Pause"} onClick=${() => setPaused(!paused)} />
        <${IconButton} icon="right" label="Next" onClick=${() => step(1)} />
        <${IconButton} icon="close" label="Leave the wall display" onClick=${() => navigate(href({ page: "views", vn: name }))} />
      </div>
    </header>
    <${Loaded} result=${name ? view : list} what="the view">
      ${() =>
        name
          ? html`<${Screen} view=${view.data} screen=${screen} />`
          : html`<${Empty} title="No views to show">Save some graphs to a view first.<//>`}
    <//>
  </div>`;
}
