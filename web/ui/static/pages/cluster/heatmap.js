import { Canvas } from "../../chart/canvas.js";
import { indexAt, timeAt } from "../../chart/layers.js";
import { TimeAxis } from "../../chart/time-axis.js";
import { TimeSurface } from "../../chart/time-surface.js";
import { Name } from "../../components/name.js";
import { State } from "../../components/state.js";
import { useRange } from "../../lib/clock.js";
import { html, px } from "../../lib/dom.js";
import { formatTime, formatValue } from "../../lib/format.js";
import { color } from "../../lib/theme.js";
import { useWidth } from "../../lib/use-layout.js";
import { heatColors } from "./heat-colors.js";
import { heatLevel, hostInRow } from "./heat.js";
import { outageAt } from "./hosts.js";

/** @import { Point } from "../../chart/time-surface.js" */
/** @import { HostRow } from "./hosts.js" */

const labelPitch = 15;

/**
 * Hosts down the side, time across. Where there is no value, the hatching behind shows.
 * @param {object} props
 * @param {HostRow[]} props.hosts
 * @param {import("../../lib/types.js").Matrix} props.matrix
 * @param {import("./heat.js").HeatScale} props.scale
 * @param {number} props.height
 * @param {(host: HostRow) => void} props.onOpen
 */
export function Heatmap({ hosts, matrix, scale, height, onOpen }) {
  const { start, end } = useRange();
  const [ref, width] = useWidth();
  const rows = Math.min(hosts.length, height);
  const x = (/** @type {number} */ time) => Math.round(((time - start) / (end - start)) * width);
  const y = (/** @type {number} */ row) => Math.round((row / rows) * height);
  const middleOf = (/** @type {number} */ host) => ((host + 0.5) / hosts.length) * height;

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const colors = heatColors();
    const edge = (/** @type {number} */ index) => x(timeAt(matrix, index - 1));
    for (let row = 0; row < rows; row++) {
      let [runStart, runLevel] = [0, -1];
      for (let index = 0; index <= matrix.count; index++) {
        const value = hostInRow(hosts, rows, row, index).values[index];
        const level = value == null ? -1 : heatLevel(value, scale);
        if (level === runLevel) continue;
        if (runLevel >= 0) {
          context.fillStyle = colors[runLevel];
          context.fillRect(edge(runStart), y(row), edge(index) - edge(runStart), y(row + 1) - y(row));
        }
        [runStart, runLevel] = [index, level];
      }
    }
    context.fillStyle = color("--surface");
    for (let row = 1; height / rows >= 8 && row < rows; row++) context.fillRect(0, y(row) - 1, width, 1);
    // A host that is down gets a line of its own, however many hosts share its row.
    context.fillStyle = color("--bad");
    hosts.forEach(({ outages }, i) => {
      for (const outage of outages) {
        const left = Math.max(0, x(outage.start));
        context.fillRect(left, Math.round(middleOf(i)) - 1, Math.max(1, x(outage.end ?? end) - left), 2);
      }
    });
  }

  /** @param {Point} point */
  function pointed({ time, y: down }) {
    const index = indexAt(matrix, time + matrix.step / 2);
    const row = Math.min(rows - 1, Math.max(0, Math.floor((down / height) * rows)));
    return { index, host: hostInRow(hosts, rows, row, index) };
  }

  /** @param {Point} point */
  function tooltip(point) {
    const { host, index } = pointed(point);
    const value = host.values[index];
    const lasting = value == null && point.time > host.heard ? host.state : "up";
    const state = outageAt(host, point.time) ? "down" : lasting;
    return html`<p class="readout">
        <${Name} text=${host.name} /><b>${value == null ? (host.fault ?? "No data") : formatValue(value, matrix.units)}</b>
      </p>
      <p class="muted">${formatTime(point.time)}</p>
      ${state !== "up" && html`<${State} state=${state} />`}`;
  }

  const every = Math.ceil((hosts.length * labelPitch) / height);
  return html`<div class="heatmap">
    <div class="heatmap-names" aria-hidden="true" style=${{ height: px(height) }}>
      ${hosts.map(
        ({ name }, i) =>
          i % every === Math.floor((every - 1) / 2) &&
          html`<div style=${{ top: px(middleOf(i)) }}><${Name} text=${name} /></div>`,
      )}
    </div>
    <div ref=${ref} class="heatmap-cells hatched" style=${{ height: px(height) }}>
      <${Canvas} width=${width} height=${height} deps=${[hosts, scale, start, end]} paint=${paint} />
      <${TimeSurface}
        label="Heatmap of ${matrix.metric}, a row for each host"
        tooltip=${tooltip}
        onPick=${(/** @type {Point} */ point) => onOpen(pointed(point).host)}
      />
    </div>
    <${TimeAxis} />
  </div>`;
}
