import { Select } from "../../components/controls.js";
import { Empty } from "../../components/feedback.js";
import { FilterField } from "../../components/filter-field.js";
import { Section } from "../../components/page.js";
import { VirtualGrid } from "../../components/virtual-grid.js";
import { html, useMemo } from "../../lib/dom.js";
import { formatCount } from "../../lib/format.js";
import { readPattern } from "../../lib/pattern.js";
import { setQuery, useQuery } from "../../lib/router.js";
import { Constants } from "./constants.js";
import { FamilyCard } from "./family-card.js";
import { filterMetrics, groupMetrics } from "./metrics.js";

/** @import { GridEvent, Host } from "../../lib/types.js" */
/** @import { Family } from "./metrics.js" */

const [cardHeight, graphHeight] = [162, 96];
const legendHeight = 44;

/** @param {Family} family */
const hasLegend = ({ members }) => members.length > 1;

/** @param {Family[]} row */
const rowHeight = (row) => cardHeight + (row.some(hasLegend) ? legendHeight : 0);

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

  /** @param {Family} family @param {number} _width @param {number} height of its row */
  function card(family, _width, height) {
    const spare = hasLegend(family) ? 0 : height - cardHeight;
    return html`<${FamilyCard} key=${family.name} host=${host} members=${family.members} height=${graphHeight + spare} events=${events} />`;
  }

  const count = `${filter ? `${formatCount(metrics.length)} of ` : ""}${formatCount(host.metrics.length)}`;
  return html`<${Section} title="Metrics" note=${count} tools=${tools}>
      <${VirtualGrid} groups=${groups} minWidth=${310} mostColumns=${Math.floor(Number(query.get("mc"))) || undefined} itemHeight=${rowHeight}>${card}<//>
      ${
        groups.length + constants.length === 0 &&
        (filter
          ? html`<${Empty} title="No metric matches">Change or clear the filter, or pick another group.<//>`
          : html`<${Empty} title="No metrics yet">They appear here as soon as the host sends them.<//>`)
      }
    <//>
    <${Constants} metrics=${constants} />`;
}
