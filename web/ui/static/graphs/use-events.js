import { useMemo } from "../lib/dom.js";
import { useQuery } from "../lib/router.js";
import { useHistory } from "../lib/use-api.js";

/** @import { GridEvent } from "../lib/types.js" */

/**
 * The events to draw on a page's graphs, with the start of ganglia-web's job range among them.
 * @param {import("../lib/query.js").Params | null} [scope] c and h; null asks for none
 * @param {import("../lib/range.js").Range} [range] another than the page's
 * @returns {GridEvent[]}
 */
export function useEvents(scope = {}, range) {
  const jobStart = Number(useQuery().get("js"));
  const { data } = useHistory(scope && "events", scope ?? {}, { range });
  return useMemo(() => {
    const job = jobStart ? [{ id: "job", kind: "user", start: jobStart, end: null, summary: "Job started" }] : [];
    return [...(data?.events ?? []), ...job];
  }, [data, jobStart]);
}
