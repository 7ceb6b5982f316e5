// A host's metrics, sorted into what is graphed and what is listed.
import { displayName, familyOf } from "../../lib/labels.js";
import { byName } from "../../lib/pattern.js";

/** @import { Metric } from "../../lib/types.js" */

/** @typedef {{name: string, members: Metric[]}} Family metrics that differ only in their labels */

/** ganglia-web's name for where metrics without a group go, as its bookmarks have it. */
const noGroup = "no_group";

/**
 * The graphed metrics by group and then name, with the ungrouped last. A metric with two groups is in both.
 * @param {Metric[]} metrics
 * @returns {{name: string, heading: string, items: Family[]}[]}
 */
export function groupMetrics(metrics) {
  /** @type {Map<string, Metric[]>} */
  const groups = new Map();
  for (const metric of metrics) {
    if (metric.constant) continue;
    for (const name of new Set(metric.groups?.length ? metric.groups : [noGroup])) {
      groups.get(name)?.push(metric) ?? groups.set(name, [metric]);
    }
  }
  return [...groups]
    .sort(([a], [b]) => Number(a === noGroup) - Number(b === noGroup) || byName(a, b))
    .map(([name, items]) => ({
      name,
      heading: name === noGroup ? "ungrouped" : name,
      items: [...Map.groupBy(items, (metric) => familyOf(metric.name))]
        .map(([family, members]) => ({ name: family, members }))
        .sort((a, b) => byName(a.name, b.name)),
    }));
}

/**
 * @param {Metric[]} metrics
 * @param {RegExp | null} pattern tried on the name and on the title
 */
export function filterMetrics(metrics, pattern) {
  if (!pattern) return metrics;
  return metrics.filter(({ name, title = "" }) => [name, displayName(name), title].some((text) => pattern.test(text)));
}
