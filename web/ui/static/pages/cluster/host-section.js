// One metric across a cluster's hosts: the map, the heatmap or stack, and a small graph of each.
import { extentOf } from "../../chart/layers.js";
import { Segmented, Select } from "../../components/controls.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { FilterField } from "../../components/filter-field.js";
import { Section } from "../../components/page.js";
import { useRange } from "../../lib/clock.js";
import { html, useMemo } from "../../lib/dom.js";
import { formatCount, formatValue, plural } from "../../lib/format.js";
import { readHosts } from "../../lib/hosts.js";
import { displayName, splitLabels } from "../../lib/labels.js";
import { href, navigate, setQuery, useQuery } from "../../lib/router.js";
import { useHistory } from "../../lib/use-api.js";
import { maintenanceIn } from "../alerts/model.js";
import { HeatKey } from "./heat-colors.js";
import { heatScale } from "./heat.js";
import { Heatmap } from "./heatmap.js";
import { HostMap } from "./host-map.js";
import { HostTiles, tileAxis } from "./host-tiles.js";
import { joinHosts, orders, sortHosts } from "./hosts.js";
import { MetricPicker } from "./metric-picker.js";
import { Stacked } from "./stacked.js";

/** @import { HostRow } from "./hosts.js" */
/** @import { Cluster, Matrix } from "../../lib/types.js" */

const overviews = [
  { value: "", label: "Heatmap" },
  { value: "stacked", label: "Stacked" },
];
const axes = [
  { value: "", label: "Shared" },
  { value: "2", label: "Own" },
  { value: "0", label: "No graphs" },
];

/** @param {string} param */
const setter = (param) => (/** @type {string} */ value) => setQuery({ [param]: value });

/** @param {{hosts: HostRow[], matrix: Matrix, report?: string, hrefOf: (host: HostRow) => string}} props */
function EachHost({ hosts, matrix, report, hrefOf }) {
  const query = useQuery();
  const order = orders.find(({ value }) => value === query.get("s")) ?? orders[0];
  const axis = axes.find(({ value }) => value === query.get("sh")) ?? axes[0];
  const cap = Math.max(0, Number(query.get("max_graphs"))) || Infinity;
  const sorted = useMemo(() => sortHosts(hosts, order.rank).slice(0, cap), [hosts, order, cap]);
  const shared = useMemo(() => tileAxis(extentOf(sorted.map(({ values }) => values)), matrix.units), [sorted]);
  const isShared = axis === axes[0] && !report;
  const { past } = useRange();
  const notes = [
    past && !report && "Figures are means over the range",
    sorted.length < hosts.length && `The first ${formatCount(sorted.length)}`,
    isShared &&
      `${displayName(matrix.metric)} from ${formatValue(shared.min, matrix.units)} to ${formatValue(shared.max, matrix.units)}`,
  ];
  const tools = html`<${Select} label="Sort" options=${orders} value=${order.value} onChange=${setter("s")} />
    <${Select} label="Axis" options=${axes} value=${axis.value} onChange=${setter("sh")} />`;
  return html`<${Section} title="Each host" note=${notes.filter(Boolean).join(" · ")} tools=${tools}>
    ${
      axis.value !== "0" &&
      html`<${HostTiles} hosts=${sorted} matrix=${matrix} shared=${isShared ? shared : undefined} report=${report} hrefOf=${hrefOf} />`
    }
  <//>`;
}

/** @param {{cluster: Cluster, history: import("../../lib/use-api.js").Result<Matrix>, report?: string}} props */
export function HostSection({ cluster, history, report }) {
  const query = useQuery();
  const { name: metric, units } = cluster.metric;
  const matrix = history.data?.metric === metric ? history.data : undefined;
  const { past } = useRange();
  const filter = query.get("host_regex") ?? "";
  const hosts = useMemo(() => joinHosts(cluster, matrix, past), [cluster, matrix, past]);
  const names = useMemo(() => hosts.map(({ name }) => name), [hosts]);
  const shown = useMemo(() => {
    const pattern = readHosts(filter, names);
    return filter && pattern ? hosts.filter(({ name }) => pattern.test(name)) : hosts;
  }, [hosts, filter]);
  const matching = useMemo(() => (shown === hosts ? null : new Set(shown)), [shown]);
  const scale = useMemo(() => heatScale([hosts.map(({ value }) => value), ...(matrix?.values ?? [])]), [hosts]);

  const windows = useHistory("maintenance", { c: cluster.name }).data?.windows;
  const maintenanceOf = useMemo(() => maintenanceIn(windows ?? [], cluster.name), [windows]);

  const hrefOf = (/** @type {HostRow} */ host) => href({ c: cluster.name, h: host.name, m: query.get("m") });
  const open = (/** @type {HostRow} */ host) => navigate(hrefOf(host));
  const stacked = query.get("overview") === "stacked";
  const height = Math.min(hosts.length > 400 ? 320 : 240, Math.max(80, hosts.length * 20));
  const count = matching
    ? `${formatCount(shown.length)} of ${plural(hosts.length, "host")}`
    : plural(hosts.length, "host");
  const tools = html`<${FilterField} param="host_regex" label="Filter hosts" hosts=${names} />
    <${MetricPicker} metrics=${cluster.metrics} chosen=${report ?? metric} />`;

  /** @param {Matrix} loaded */
  function overTime(loaded) {
    if (shown.length === 0) return html`<${Empty} title="No host matches">Change or clear the filter.<//>`;
    if (loaded.max === null && loaded.unreadable)
      return html`<${Empty} title="The history of ${displayName(metric)} cannot be read" />`;
    if (loaded.max === null)
      return html`<${Empty} title="No history of ${displayName(metric)} in this range">Try a longer range, or another metric.<//>`;
    if (stacked) return html`<${Stacked} hosts=${shown} matrix=${loaded} height=${Math.max(120, height - 28)} />`;
    return html`<${Heatmap} hosts=${shown} matrix=${loaded} scale=${scale} height=${height} onOpen=${open} />`;
  }

  return html`<${Section} title="${cluster.metric.title || splitLabels(metric).base} by host" note=${count} tools=${tools}>
      ${matrix?.fault && html`<${Notice}>Some history cannot be read: ${matrix.fault}<//>`}
      <div class="host-overview">
        <${HostMap} hosts=${hosts} maintenanceOf=${maintenanceOf} matching=${matching} matrix=${matrix} scale=${scale} units=${units} room=${height + 12} onOpen=${open} />
        <article class="card over-time" aria-busy=${history.loading}>
          <header>
            <h3>Over time</h3>
            <${HeatKey} scale=${scale} units=${units} />
            <${Segmented} label="Drawn as" options=${overviews} value=${stacked ? "stacked" : ""} onChange=${setter("overview")} />
          </header>
          <div style=${{ minHeight: `${height + 16}px` }}>
            <${Loaded} result=${{ ...history, data: matrix }} what="the history of ${displayName(metric)}">${overTime}<//>
          </div>
        </article>
      </div>
    <//>
    ${matrix && shown.length > 0 && html`<${EachHost} hosts=${shown} matrix=${matrix} report=${report} hrefOf=${hrefOf} />`}`;
}
