/** @import { Change } from "../../lib/types.js" */

/**
 * Makes one entry of a metric that moved the same way on several hosts of a cluster, so that one cause does not
 * fill the list. The host that moved most stands for the others.
 * @param {Change[]} changes largest first
 * @returns {(Change & {alike: number})[]} alike counts the other hosts
 */
export function foldChanges(changes) {
  const groups = Map.groupBy(changes, ({ cluster, metric, kind, lead_up, suspect }) =>
    JSON.stringify([cluster, metric, kind, lead_up, suspect]),
  );
  return [...groups.values()].map((group) => {
    const unlisted = group.reduce((sum, { similar }) => sum + similar, 0);
    return { ...group[0], alike: group.length - 1 + unlisted };
  });
}
