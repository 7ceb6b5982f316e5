import { html } from "../../lib/dom.js";
import { formatValue } from "../../lib/format.js";
import { color } from "../../lib/theme.js";
import { heatLevels } from "./heat.js";

/** The colour of each level, in the present theme. */
export function heatColors() {
  return Array.from({ length: heatLevels }, (_, level) => {
    const share = (2 * level) / (heatLevels - 1);
    const [from, to, part] = share < 1 ? ["low", "mid", share] : ["mid", "high", share - 1];
    return color(`color-mix(in oklab, var(--heat-${from}), var(--heat-${to}) ${part * 100}%)`);
  });
}

/** @param {{scale: import("./heat.js").HeatScale, units: string}} props */
export function HeatKey({ scale, units }) {
  return html`<span class="heat-key">
    ${formatValue(scale.low, units)}<i></i>${scale.clipped && "≥ "}${formatValue(scale.high, units)}
  </span>`;
}
