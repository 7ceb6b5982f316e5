// How the series that two patterns match are dealt out to graphs.
import { displayName } from "../../lib/labels.js";
import { exactly } from "../../lib/pattern.js";

/** @import { Params } from "../../lib/query.js" */
/** @import { Match } from "../../lib/types.js" */

/** @typedef {{key: string, title: string, subtitle?: string, params: Params, page?: Params}} Panel */

export const splits = [
  { value: "", label: "One graph" },
  { value: "metric", label: "Per metric", title: "Compare hosts: one graph for each metric" },
  { value: "host", label: "Per host" },
  { value: "series", label: "Per series" },
];

/**
 * @param {string} split
 * @param {Params} params of the one graph that would hold everything
 * @param {Match} match
 * @returns {Panel[]}
 */
export function panelsOf(split, params, { holders, metrics }) {
  if (split === "metric") {
    // Seconds since 1970 make no graph, and would come first when hosts are compared.
    const wanted = metrics.filter((name) => name !== "boottime" || metrics.length === 1);
    return wanted.map((name) => ({ key: name, title: displayName(name), params: { ...params, mreg: exactly(name) } }));
  }
  return holders.flatMap(
    /** @returns {Panel[]} */ ({ cluster: c, host: h, metrics: own }) => {
      if (split === "host") {
        return [
          {
            key: JSON.stringify([c, h]),
            title: h,
            subtitle: c,
            params: { ...params, c, hreg: exactly(h) },
            page: { c, h },
          },
        ];
      }
      return own.map((m) => ({
        key: JSON.stringify([c, h, m]),
        title: h,
        subtitle: displayName(m),
        params: { c, h, m, ts: params.ts, gs: params.gs },
        page: { c, h, m },
      }));
    },
  );
}
