// The first screen: what is wrong, and then every cluster and child grid.
import { Select } from "../../components/controls.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { Page, Section } from "../../components/page.js";
import { PresentProblems } from "../../components/present-problems.js";
import { Problems, entriesOf, useAlerts, useHealthProblems, withConsequences } from "../../components/problems.js";
import { TotalFigures, percentOf } from "../../components/totals.js";
import { Reports } from "../../graphs/graph-card.js";
import { useEvents } from "../../graphs/use-events.js";
import { connection } from "../../lib/api.js";
import { useRange } from "../../lib/clock.js";
import { html } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { byName } from "../../lib/pattern.js";
import { setQuery, useQuery } from "../../lib/router.js";
import { useStore } from "../../lib/store.js";
import { useTotals } from "../../lib/use-api.js";
import { severityOf, standingOf } from "../alerts/model.js";
import { gravity } from "../health/model.js";
import { SourceCard } from "./source-card.js";

/** @import { Alerts } from "../alerts/model.js" */
/** @import { Problem } from "../health/model.js" */
/** @import { Grid, GridEvent, Totals } from "../../lib/types.js" */

const load = (/** @type {Totals} */ totals) => percentOf(totals.load_one, totals.load_cpus) ?? 0;

/** @type {{value: string, label: string, rank: (totals: Totals) => number}[]} */
const orders = [
  { value: "", label: "Name", rank: () => 0 },
  { value: "descending", label: "Busiest first", rank: (totals) => -load(totals) },
  { value: "ascending", label: "Idlest first", rank: load },
  { value: "by hosts up", label: "Most hosts up", rank: ({ up }) => -up },
  { value: "by hosts down", label: "Most hosts down", rank: ({ down }) => -down },
];

/** @param {{grid: Grid, health: Problem[] | undefined, alerts?: Alerts, events: GridEvent[]}} props */
function Overview({ grid, health, alerts, events }) {
  const query = useQuery();
  const { past } = useRange();
  const isCurrent = useStore(connection) === "ok" && !past;
  const order = orders.find(({ value }) => value === query.get("s")) ?? orders[0];
  const problems = entriesOf(grid.problems, health, alerts);
  const firing = (alerts?.alerts ?? []).filter(
    (alert) => alert.cause.kind === "rule" && standingOf(alert) === "firing",
  );
  const ailing = (health ?? [])
    .flatMap(withConsequences)
    .filter(({ instance }) => instance)
    .sort((a, b) => gravity(b) - gravity(a));
  const cards = [...grid.clusters, ...grid.grids].sort(
    (a, b) => order.rank(a.totals) - order.rank(b.totals) || byName(a.name, b.name),
  );
  if (cards.length === 0) return html`<${Problems} entries=${problems} /><${NoClusters} grid=${grid} />`;

  const unreachable = cards.reduce((sum, { reachable, totals }) => sum + (reachable ? 0 : totals.up + totals.down), 0);
  const sort = html`<${Select} label="Sort" options=${orders} value=${order.value} onChange=${(/** @type {string} */ s) => setQuery({ s })} />`;
  return html`<${PresentProblems} entries=${problems} />
    ${
      isCurrent &&
      health &&
      alerts &&
      problems.length === 0 &&
      html`<${Notice} state="ok"><b>No problems.</b> ${plural(grid.totals.up, "host")} up, and none down.<//>`
    }
    <${TotalFigures} totals=${grid.totals} unreachable=${unreachable} heard=${!past || cards.some(({ reachable }) => reachable)} fault=${grid.fault} />
    <${Section} title=${grid.grids.length ? "Clusters and child grids" : "Clusters"} tools=${cards.length > 1 && sort}>
      <div class="cards source-cards">
        ${cards.map((card) => {
          const isGrid = grid.grids.includes(card);
          const own = grid.problems.filter((problem) => (isGrid ? problem.grid : problem.cluster) === card.name);
          const system = ailing.find(({ cluster }) => cluster === card.name);
          const severities = firing.flatMap(({ labels }) =>
            !isGrid && labels.cluster === card.name ? severityOf(labels.severity) : [],
          );
          return html`<${SourceCard} key="${isGrid} ${card.name}" card=${card} isGrid=${isGrid} problems=${own} health=${system} alerts=${severities} />`;
        })}
      </div>
    <//>
    <${Section} title="Whole grid"><${Reports} names=${grid.reports} scope=${{}} events=${events} /><//>`;
}

/** @param {{grid: Grid}} props */
function NoClusters({ grid }) {
  if (!grid.ready) return html`<${Empty} title="gmetad is starting">This page fills in by itself when it is ready.<//>`;
  if (grid.sources > 0) {
    return html`<${Empty} title="No cluster has reported yet">
      gmetad is polling ${plural(grid.sources, "data source")}. Clusters appear here as soon as a gmond answers.
    <//>`;
  }
  return html`<${Empty} title="No data sources">
    Add a line such as <code>data_source "my cluster" localhost</code> to gmetad.conf, and send gmetad a SIGHUP.
  <//>`;
}

export default function GridPage() {
  const result = useTotals("grid");
  const health = useHealthProblems();
  const alerts = useAlerts();
  const events = useEvents();
  const name = result.data?.name;
  return html`<${Page} title=${name && name !== "unspecified" ? name : "Grid"}>
    <${Loaded} result=${result} what="the grid">
      ${(/** @type {Grid} */ grid) => html`<${Overview} grid=${grid} health=${health} alerts=${alerts} events=${events} />`}
    <//>
  <//>`;
}
