// How the series that two patterns match are dealt out to graphs.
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

/** Beyond this, narrower patterns serve better than more scrolling. */
const mostPanels = 5000;

/**
 * @param {string} split
 * @param {Params} params of the one graph that would hold everything
 * @param {Match} match
 * @returns {Panel[]}
 */
export function panelsOf(split, params, { hosts, metrics }) {
  if (split === "metric") {
    // Seconds since 1970 make no graph, and would come first when hosts are compared.
    const wanted = metrics.filter((name) => name !== "boottime" || metrics.length === 1);
    return wanted.map((name) => ({ key: name, title: name, params: { ...params, mreg: exactly(name) } }));
  }
  const withHosts = hosts.slice(0, split === "host" ? mostPanels : Math.ceil(mostPanels / metrics.length));
  return withHosts.flatMap(
    /** @returns {Panel[]} */ ({ cluster: c, host: h }) => {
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
      return metrics.map((m) => ({
        key: JSON.stringify([c, h, m]),
        title: h,
        subtitle: m,
        params: { c, h, m, ts: params.ts, gs: params.gs },
        page: { c, h, m },
      }));
    },
  );
}
