// One small graph for each host.
import { extentOf, indexAt } from "../../chart/layers.js";
import { Spark } from "../../chart/spark.js";
import { valueAxis } from "../../chart/ticks.js";
import { cursor } from "../../chart/time-surface.js";
import { Name } from "../../components/name.js";
import { State, toneOf } from "../../components/state.js";
import { VirtualGrid } from "../../components/virtual-grid.js";
import { GraphCard } from "../../graphs/graph-card.js";
import { useNow, useRange } from "../../lib/clock.js";
import { html, useMemo } from "../../lib/dom.js";
import { formatDuration, formatValue } from "../../lib/format.js";
import { navigate, useQuery } from "../../lib/router.js";
import { useStore } from "../../lib/store.js";
import { outlierScore } from "./hosts.js";

/** @import { HostRow } from "./hosts.js" */
/** @import { Matrix } from "../../lib/types.js" */

const tile = { minWidth: 168, height: 96, sparkHeight: 54, sides: 22 };

/**
 * An axis with a round top, close above the values.
 * @param {{low: number, high: number}} extent
 * @param {string} units
 */
export const tileAxis = (extent, units) => valueAxis(extent, units, 8);

/** @param {{host: HostRow, matrix: Matrix}} props */
function Reading({ host, matrix }) {
  const time = useStore(cursor);
  if (time === null && host.value === null) return null;
  return html`<b class="reading">${formatValue(time === null ? host.value : host.values[indexAt(matrix, time)], matrix.units, { bare: true })}</b>`;
}

const roughly = (/** @type {number} */ seconds) => formatDuration(seconds < 60 ? seconds : seconds - (seconds % 60));

/** @param {HostRow} host */
const downtime = ({ outages }) => outages.reduce((sum, { start, end }) => sum + (end ?? start) - start, 0);

/**
 * It lies over the graph, whose end such a host leaves empty, so that the name has room.
 * @param {{host: HostRow}} props
 */
function Trouble({ host: { state, heard } }) {
  const now = useNow();
  const { past, end } = useRange();
  const words = state === "down" ? `Down ${roughly((past ? end : now) - heard)}` : undefined;
  return html`<${State} state=${state}>${words}<//>`;
}

/** @param {{host: HostRow, matrix: Matrix, shared?: {min: number, max: number}, width: number, link: string}} props */
function Tile({ host, matrix, shared, width, link }) {
  const axis = shared ?? tileAxis(extentOf([host.values]), matrix.units);
  const troubled = host.state !== "up";
  return html`<article class="card tile ${troubled ? `troubled ${toneOf(host.state)}` : ""}">
    <header>
      <a href=${link} title=${host.name} aria-label=${host.name}><${Name} text=${host.name} /></a>
      <${Reading} host=${host} matrix=${matrix} />
    </header>
    <${Spark}
      rows=${matrix}
      values=${host.values}
      axis=${axis}
      width=${width - tile.sides}
      height=${tile.sparkHeight}
      label="${matrix.metric} of ${host.name}"
      stroke=${troubled ? "--unknown" : undefined}
      onPick=${() => navigate(link)}
    >
      ${troubled && html`<${Trouble} host=${host} />`}
      <p class="tile-notes">
        ${!troubled && host.outlier > outlierScore && html`<span class="tag">Outlier</span>`}
        ${!troubled && host.wasDown && html`<span class="tag down">Was down ${roughly(downtime(host))}</span>`}
        ${host.fault ?? (host.values.length === 0 && !troubled ? "No history" : !shared && formatValue(axis.max, matrix.units, { bare: true }))}
      </p>
    <//>
  </article>`;
}

/**
 * @param {object} props
 * @param {HostRow[]} props.hosts
 * @param {Matrix} props.matrix
 * @param {{min: number, max: number}} [props.shared] the axis of all
 * @param {string} [props.report] drawn in place of the matrix's metric
 * @param {(host: HostRow) => string} props.hrefOf
 */
export function HostTiles({ hosts, matrix, shared, report, hrefOf }) {
  const query = useQuery();
  const groups = useMemo(() => [{ items: hosts }], [hosts]);
  const mostColumns = Number(query.get("hc")) >= 1 ? Math.floor(Number(query.get("hc"))) : undefined;
  if (report) {
    return html`<${VirtualGrid} groups=${groups} minWidth=${320} mostColumns=${mostColumns} itemHeight=${220}>
      ${(/** @type {HostRow} */ host) =>
        html`<${GraphCard}
          key=${host.name}
          params=${{ c: query.get("c"), h: host.name, g: report }}
          title=${host.name}
          href=${hrefOf(host)}
          subtitle=${host.state !== "up" && html`<${State} state=${host.state} />`}
          height=${100}
        />`}
    <//>`;
  }
  return html`<${VirtualGrid} groups=${groups} minWidth=${tile.minWidth} mostColumns=${mostColumns} itemHeight=${tile.height}>
    ${(/** @type {HostRow} */ host, /** @type {number} */ width) =>
      html`<${Tile} key=${host.name} host=${host} matrix=${matrix} shared=${shared} width=${width} link=${hrefOf(host)} />`}
  <//>`;
}
