import { Chart } from "../../chart/chart.js";
import { seriesColor } from "../../chart/palette.js";
import { Empty } from "../../components/feedback.js";
import { html, useMemo } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { asAddend, splitLargest } from "./hosts.js";

/** More layers than this cannot be told apart. */
const mostLayers = 32;

/**
 * Each host's share of the cluster's total, in the rows that every host has had time to fill.
 * @param {{hosts: import("./hosts.js").HostRow[], matrix: import("../../lib/types.js").Matrix, height: number}} props
 */
export function Stacked({ hosts, matrix, height }) {
  const plot = useMemo(() => {
    const known = hosts
      .filter(({ values }) => values.length > 0)
      .map((host) => ({ ...host, values: asAddend(host, matrix) }));
    const { largest, rest } = splitLargest(known, known.length > mostLayers ? 8 : mostLayers);
    const series = largest.map(({ name, values }, i) => ({
      label: name,
      values,
      color: seriesColor(i),
      type: "stack",
    }));
    const label = plural(known.length - largest.length, "other host");
    if (rest) series.unshift({ label, values: rest, color: "--border-strong", type: "stack" });
    const pending = matrix.count - matrix.complete;
    return {
      start: matrix.start,
      step: matrix.step,
      units: matrix.units,
      series: series.map((one) => ({ ...one, pending })),
    };
  }, [hosts, matrix]);
  const missing = hosts.find(({ fault }) => fault);
  if (missing)
    return html`<${Empty} title="The stack would not be whole">${missing.name}: ${missing.fault}. Filter it out, or see the heatmap.<//>`;
  return html`<${Chart} id="stack" plot=${plot} label="${matrix.metric}, stacked by host" height=${height} />`;
}
