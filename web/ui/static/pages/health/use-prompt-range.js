import { apiUrl, request } from "../../lib/api.js";
import { currentTime, refresh, useRange } from "../../lib/clock.js";
import { useEffect, useState } from "../../lib/dom.js";

/** @import { Raft, Report } from "./model.js" */

const watchSeconds = 3;

/** @param {Report} report */
const gistOf = ({ nodes, partitions, raft, data_loss: losses, networks }) =>
  JSON.stringify([
    [...nodes, ...partitions, ...raft, ...losses].map((v) => [v.state, v.reason, /** @type {Raft} */ (v).term]),
    networks,
  ]);

/**
 * The page's range, brought up to the present as soon as a verdict changes. Left alone, a range of a day moves
 * on only every few minutes, which is too late for an outage.
 * @param {string | null} cluster
 */
export function usePromptRange(cluster) {
  const range = useRange();
  const [changed, setChanged] = useState(0);
  useEffect(() => {
    const watching = new AbortController();
    let gist = "";
    async function watch() {
      // The shell already says so when gmetad does not answer.
      const report = document.hidden
        ? null
        : await request(apiUrl("health", { c: cluster }), watching).catch(() => null);
      if (watching.signal.aborted) return;
      if (report && gistOf(report) !== gist) {
        if (gist) {
          refresh();
          setChanged(currentTime());
        }
        gist = gistOf(report);
      }
      setTimeout(watch, watchSeconds * 1000);
    }
    watch();
    return () => watching.abort();
  }, [cluster]);
  const ahead = range.live ? Math.max(0, changed - range.end) : 0;
  return { ...range, start: range.start + ahead, end: range.end + ahead };
}
