import { useRange, zone } from "../lib/clock.js";
import { html } from "../lib/dom.js";
import { useQuery } from "../lib/router.js";
import { useWidth } from "../lib/use-layout.js";
import { timeTicks } from "./ticks.js";

/** A label this near an end would hang over it. */
const edgePixels = 14;

/**
 * Labels for the time range, across the width of the parent.
 * @param {{range?: {start: number, end: number}}} props
 */
export function TimeAxis({ range }) {
  useQuery();
  const pageRange = useRange();
  const { start, end } = range ?? pageRange;
  const [ref, width] = useWidth();
  return html`<div ref=${ref} class="time-axis" aria-hidden="true">
    ${timeTicks({ start, end }, width, zone()).map(({ at, label }) => {
      const x = ((at - start) / (end - start)) * width;
      return x < width - edgePixels && html`<span style=${{ left: `${(x / width) * 100}%` }}>${label}</span>`;
    })}
  </div>`;
}
