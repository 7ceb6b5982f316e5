// The arithmetic of a long grid of which only the visible part is rendered.

/**
 * @template T
 * @typedef {{top: number, height: number, heading?: string, count?: number, items?: T[]}} Row
 */

export const gap = 12;
const headingHeight = 28;

/**
 * Breaks groups into rows: a heading, if the group has one, and then its items a few at a time.
 * @template T
 * @param {{heading?: string, items: T[]}[]} groups
 * @param {number} columns
 * @param {number | ((row: T[]) => number)} itemHeight
 */
export function layOutRows(groups, columns, itemHeight) {
  /** @type {Row<T>[]} */
  const rows = [];
  let top = 0;
  const add = (/** @type {Omit<Row<T>, "top">} */ row) => {
    rows.push({ top, ...row });
    top += row.height + gap;
  };
  for (const { heading, items } of groups) {
    if (heading) add({ height: headingHeight, heading, count: items.length });
    for (let i = 0; i < items.length; i += columns) {
      const row = items.slice(i, i + columns);
      add({ height: typeof itemHeight === "number" ? itemHeight : itemHeight(row), items: row });
    }
  }
  return { rows, height: Math.max(0, top - gap) };
}

/**
 * The index of the first row that ends below y, or the number of rows if none does.
 * @param {Row<unknown>[]} rows
 * @param {number} y
 */
export function rowAt(rows, y) {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle].top + rows[middle].height > y) high = middle;
    else low = middle + 1;
  }
  return low;
}
