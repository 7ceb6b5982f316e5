import { Canvas } from "../../chart/canvas.js";
import { indexAt, timeAt } from "../../chart/layers.js";
import { cursor } from "../../chart/time-surface.js";
import { Name } from "../../components/name.js";
import { Since, State } from "../../components/state.js";
import { Tooltip } from "../../components/tooltip.js";
import { currentTime, useRange } from "../../lib/clock.js";
import { html, px, useMemo, useState } from "../../lib/dom.js";
import { formatTime, formatValue, plural } from "../../lib/format.js";
import { useStore } from "../../lib/store.js";
import { useWidth } from "../../lib/use-layout.js";
import { outageAt } from "./hosts.js";
import { cellAfterKey, layOutMap, racksOf } from "./map-layout.js";
import { paintMap } from "./map-paint.js";

/** @import { HostRow } from "./hosts.js" */
/** @import { Matrix } from "../../lib/types.js" */

/**
 * The row of history that the map shows: the one under the cursor, or the last of a past range. Null is now.
 * @param {Matrix | undefined} matrix
 */
function useShownIndex(matrix) {
  const { past, end } = useRange();
  const time = useStore(cursor) ?? (past ? end : null);
  return time === null || !matrix ? null : Math.min(indexAt(matrix, time), matrix.complete - 1);
}

/**
 * A square for every host, coloured by its value and grouped by rack.
 * @param {object} props
 * @param {HostRow[]} props.hosts
 * @param {(host: string) => import("../alerts/model.js").Maintenance[]} props.maintenanceOf
 * @param {Set<HostRow> | null} props.matching those that pass the filter, if there is one
 * @param {Matrix | undefined} props.matrix
 * @param {import("./heat.js").HeatScale} props.scale
 * @param {string} props.units
 * @param {number} props.room the height to aim for
 * @param {(host: HostRow) => void} props.onOpen
 */
export function HostMap({ hosts, maintenanceOf, matching, matrix, scale, units, room, onOpen }) {
  const [ref, width] = useWidth();
  const racks = useMemo(() => racksOf(hosts), [hosts]);
  const layout = useMemo(() => layOutMap(width ? racks : [], width, room), [racks, width, room]);
  const [active, setActive] = useState(-1);
  const index = useShownIndex(matrix);
  const time = matrix && index !== null ? timeAt(matrix, index) : null;
  const { cells, pitch } = layout;
  const cell = cells[active];
  const box = () => /** @type {HTMLElement} */ (ref.current).getBoundingClientRect();

  /** @param {HostRow} host */
  function read(host) {
    if (index === null || time === null) return host;
    const value = host.values[index] ?? null;
    const outage = outageAt(host, time);
    if (outage) return { value: null, state: "down", heard: outage.start };
    // Any other trouble that the host has now also holds for a moment after it began.
    const troubled = value === null && time > host.heard && host.state !== "down";
    return { value, state: troubled ? host.state : "up", heard: host.heard };
  }

  const moment = time ?? currentTime();
  const maintenanceAt = (/** @type {HostRow} */ host) =>
    maintenanceOf(host.name).find(({ start, end }) => start <= moment && moment < end);
  const look = (/** @type {HostRow} */ host) =>
    maintenanceAt(host) ? { state: "maintenance", value: null } : read(host);

  /** @param {MouseEvent} event */
  function cellAt(event) {
    const [atX, atY] = [event.clientX - box().left, event.clientY - box().top];
    return cells.findIndex(({ x, y }) => atX >= x && atX < x + pitch && atY >= y && atY < y + pitch);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const next = cellAfterKey(cells, Math.max(active, 0), event.key);
    if (event.key === "Enter" && cell) onOpen(cell.host);
    if (next === null || event.altKey) return;
    event.preventDefault();
    setActive(cell ? next : 0);
  }

  /** @param {HostRow} host */
  function describe(host) {
    const { state, value, heard } = read(host);
    const window = maintenanceAt(host);
    return html`<p class="readout"><${Name} text=${host.name} /><b>${formatValue(value, units)}</b></p>
      ${state !== "up" && html`<p><${State} state=${state} /> <${Since} time=${heard} until=${time ?? undefined} /></p>`}
      ${window && html`<p><${State} state="maintenance" /> until ${formatTime(window.end)}: ${window.why}</p>`}
      ${host.location && html`<p class="muted">Location ${host.location}</p>`}`;
  }

  return html`<article class="card host-map">
    <header><h3>Host map</h3><span class="muted">${racks[0]?.label && "by rack, "}${time === null ? "now" : `at ${formatTime(time)}`}</span></header>
    <div class="host-map-scroll" style=${{ maxHeight: px(room + 20) }}>
      <div
        ref=${ref}
        class="host-map-cells ${cell ? "pickable" : ""}"
        role="application"
        tabindex="0"
        aria-label="Map of ${plural(hosts.length, "host")}. The arrow keys move between them, and Enter opens one."
        onPointerMove=${(/** @type {MouseEvent} */ event) => setActive(cellAt(event))}
        onPointerLeave=${() => setActive(-1)}
        onBlur=${() => setActive(-1)}
        onClick=${(/** @type {MouseEvent} */ event) => cellAt(event) >= 0 && onOpen(cells[cellAt(event)].host)}
        onKeyDown=${onKey}
      >
        <${Canvas}
          width=${width}
          height=${layout.height}
          deps=${[layout, scale, index, matching, maintenanceOf]}
          paint=${(/** @type {CanvasRenderingContext2D} */ context) => paintMap(context, layout, scale, look, matching)}
        />
        ${
          cell &&
          html`<i style=${{ left: px(cell.x - 1), top: px(cell.y - 1), width: px(pitch), height: px(pitch) }}></i>
          <${Tooltip} x=${box().left + cell.x + pitch / 2} y=${box().top + cell.y + pitch / 2}>${describe(cell.host)}<//>`
        }
      </div>
    </div>
  </article>`;
}
