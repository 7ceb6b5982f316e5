import { html, px, useLayoutEffect, useMemo, useState } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { useWidth } from "../lib/use-layout.js";
import { gap, layOutRows, rowAt } from "./virtual-rows.js";

/** @import { Children } from "../lib/dom.js" */

/** Rendered beyond the window, so that scrolling and Tab always find the next row there. */
const spare = 300;

/**
 * Any number of tiles in columns, scrolled with the page. Only those near the window exist.
 * @template T
 * @param {object} props
 * @param {{heading?: string, items: T[]}[]} props.groups keep its identity between renders
 * @param {number} props.minWidth of a tile
 * @param {number} [props.mostColumns]
 * @param {number | ((row: T[]) => number)} props.itemHeight
 * @param {(item: T, width: number, height: number) => Children} props.children renders a tile, with a key
 */
export function VirtualGrid({ groups, minWidth, mostColumns = Infinity, itemHeight, children }) {
  const [ref, width] = useWidth();
  const columns = Math.max(1, Math.min(mostColumns, Math.floor((width + gap) / (minWidth + gap))));
  const { rows, height } = useMemo(() => layOutRows(groups, columns, itemHeight), [groups, columns, itemHeight]);
  const [first, setFirst] = useState(0);
  const [end, setEnd] = useState(0);

  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (ref.current);
    const update = () => {
      const top = -element.getBoundingClientRect().top;
      setFirst(Math.max(0, Math.min(rowAt(rows, top - spare), rows.length - 1)));
      setEnd(rowAt(rows, top + innerHeight + spare) + 1);
    };
    update();
    // The grid also moves when something above it grows or shrinks.
    const observer = new ResizeObserver(() => requestAnimationFrame(update));
    observer.observe(document.body);
    const listening = new AbortController();
    for (const type of ["scroll", "resize"]) addEventListener(type, update, { signal: listening.signal });
    return () => {
      observer.disconnect();
      listening.abort();
    };
  }, [rows]);

  const tileWidth = Math.floor((width - gap * (columns - 1)) / columns);
  const gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
  /** @param {import("./virtual-rows.js").Row<T>} row */
  function renderRow({ top, items, heading, count = 0, ...row }) {
    const style = { top: px(top), height: px(row.height), gridTemplateColumns };
    if (items)
      return html`<div key=${top} style=${style}>${items.map((item) => children(item, tileWidth, row.height))}</div>`;
    return html`<h3 key=${top} style=${style}>
      <span class="truncate">${heading}</span><span class="muted">${formatCount(count)}</span>
    </h3>`;
  }

  // Preact skips an element that it has been given before, so scrolling costs only the rows that come into view.
  const rendered = useMemo(() => ({ rows: new Map() }), [rows, tileWidth, children]);
  const visible = width > 0 ? rows.slice(first, end) : [];
  rendered.rows = new Map(visible.map((row) => [row, rendered.rows.get(row) ?? renderRow(row)]));
  return html`<div ref=${ref} class="virtual-grid" style=${{ height: px(height) }}>${[...rendered.rows.values()]}</div>`;
}
