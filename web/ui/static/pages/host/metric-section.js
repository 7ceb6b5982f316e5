import { Select } from "../../components/controls.js";
import { Empty } from "../../components/feedback.js";
import { FilterField } from "../../components/filter-field.js";
import { Stopped } from "../../components/metric-value.js";
import { Section } from "../../components/page.js";
import { VirtualGrid } from "../../components/virtual-grid.js";
import { GraphCard } from "../../graphs/graph-card.js";
import { html, useMemo } from "../../lib/dom.js";
import { formatCount } from "../../lib/format.js";
import { readPattern } from "../../lib/pattern.js";
import { href, setQuery, useQuery } from "../../lib/router.js";
import { Constants } from "./constants.js";
import { filterMetrics, groupMetrics } from "./metrics.js";

/** @import { GridEvent, Host, Metric } from "../../lib/types.js" */

/**
 * A metric's title, or on a running host that it has stopped.
 * @param {Host} host
 * @param {Metric} metric
 */
export function subtitleOf(host, metric) {
  const stopped = metric.stale || (metric.stored && ["up", "stale"].includes(host.state));
  return stopped ? html`<${Stopped} metric=${metric} />` : metric.title !== metric.name && metric.title;
}

/** @param {{host: Host, events: GridEvent[]}} props */
export function MetricSection({ host, events }) {
  const query = useQuery();
  const filter = query.get("filter") ?? "";
  const allGroups = useMemo(() => groupMetrics(host.metrics), [host]);
  const chosen = allGroups.find(({ name }) => name === query.get("metric_group"))?.name ?? "";
  const metrics = useMemo(() => filterMetrics(host.metrics, filter ? readPattern(filter) : null), [host, filter]);
  const groups = useMemo(
    () => (filter ? groupMetrics(metrics) : allGroups).filter(({ name }) => !chosen || name === chosen),
    [metrics, chosen],
  );
  const constants = chosen ? [] : metrics.filter(({ constant }) => constant);
  const options = [
    { value: "", label: "All" },
    ...allGroups.map(({ name, heading, items }) => ({
      value: name,
      label: `${heading} (${formatCount(items.length)})`,
    })),
  ];
  const tools = html`<${FilterField} param="filter" label="Filter metrics" />
    <${Select} label="Group" options=${options} value=${chosen} onChange=${(/** @type {string} */ name) => setQuery({ metric_group: name })} />`;

  /** @param {Metric} metric */
  function card(metric) {
    const { name } = metric;
    const params = { c: host.cluster, h: host.name, m: name };
    return html`<${GraphCard}
      key=${name}
      params=${params}
      title=${name}
      href=${href({ page: "periods", ...params })}
      subtitle=${subtitleOf(host, metric)}
      height=${96}
      events=${events}
    />`;
  }

  const count = `${filter ? `${formatCount(metrics.length)} of ` : ""}${formatCount(host.metrics.length)}`;
  return html`<${Section} title="Metrics" note=${count} tools=${tools}>
      <${VirtualGrid} groups=${groups} minWidth=${310} mostColumns=${Math.floor(Number(query.get("mc"))) || undefined} itemHeight=${162}>${card}<//>
      ${
        groups.length + constants.length === 0 &&
        (filter
          ? html`<${Empty} title="No metric matches">Change or clear the filter, or pick another group.<//>`
          : html`<${Empty} title="No metrics yet">They appear here as soon as the host sends them.<//>`)
      }
    <//>
    <${Constants} metrics=${constants} />`;
}
