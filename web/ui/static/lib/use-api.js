// Data for components, kept fresh. What is on screen stays there while newer data load, or fail to.
import { apiUrl, request } from "./api.js";
import { refresh, useNow, useRange } from "./clock.js";
import { useLayoutEffect, useRef, useState } from "./dom.js";
import { Store, useStore } from "./store.js";

/** @import { ApiError } from "./api.js" */
/** @import { Params } from "./query.js" */
/** @import { Range } from "./range.js" */

/**
 * @template T
 * @typedef {object} Result
 * @property {T | undefined} data
 * @property {ApiError | undefined} error of the last attempt; data may still hold an earlier answer
 * @property {boolean} loading data, if any, answer an earlier question
 */

/** Recent answers, so that Back and scrolling up draw at once. @type {Map<string, unknown>} */
const recent = new Map();
const recentLimit = 64;

const revision = new Store(0);

/** Fetches everything on the page again, as after a change. */
export function reloadData() {
  recent.clear();
  refresh();
  revision.set(revision.value + 1);
}

/**
 * @param {string} question
 * @param {unknown} data
 */
function remember(question, data) {
  recent.delete(question);
  recent.set(question, data);
  if (recent.size > recentLimit) recent.delete([...recent.keys()][0]);
}

/**
 * @param {{subject: string, question: string, url: string, beat: unknown} | null} ask an earlier answer about the
 *   same subject is shown until this question's arrives; a new beat asks the same question again, as does each refresh after a failure
 * @returns {Result<any>}
 */
function useAnswer(ask) {
  const { subject, question = "", url = "", beat } = ask ?? {};
  const version = useStore(revision);
  const now = useNow();
  const [last, setLast] = useState(
    /** @type {{subject?: string, question?: string, data?: unknown, error?: ApiError, at?: number}} */ ({}),
  );
  const pending = useRef(/** @type {AbortController | null} */ (null));

  const retriedAt = useRef(0);
  if (last.error && last.at !== now) retriedAt.current = now;

  useLayoutEffect(
    () => () => {
      pending.current?.abort();
      pending.current = null;
    },
    [question, version],
  );
  useLayoutEffect(() => {
    // A refresh lets a slow request finish; restarting it could starve the page for good.
    if (!url || pending.current) return;
    const controller = (pending.current = new AbortController());
    const settle = (/** @type {{data?: unknown, error?: ApiError}} */ outcome) => {
      if (controller.signal.aborted) return;
      pending.current = null;
      if (!outcome.error) remember(question, outcome.data);
      setLast((old) => ({
        subject,
        question,
        at: now,
        data: old.question === question ? old.data : undefined,
        ...outcome,
      }));
    };
    request(url, { signal: controller.signal }).then(
      (data) => settle({ data }),
      (error) => settle({ error }),
    );
  }, [question, version, beat, retriedAt.current]);

  if (!ask) return { data: undefined, error: undefined, loading: false };
  if (last.question === question) return { data: last.data, error: last.error, loading: false };
  const data = recent.get(question) ?? (last.subject === subject ? last.data : undefined);
  return { data, error: undefined, loading: true };
}

/**
 * Fetches the present state of something, again at every refresh.
 * @param {string | null} path under api/v1; null asks nothing
 * @param {Params} [params]
 * @param {{once?: boolean, keep?: boolean}} [options] once: no refreshes; keep: show the old data while new
 *   parameters load
 */
export function useApi(path, params = {}, { once = false, keep = false } = {}) {
  const now = useNow();
  if (path === null) return useAnswer(null);
  const url = apiUrl(path, params);
  return useAnswer({ subject: keep ? path : url, question: url, url, beat: once || now });
}

/**
 * Fetches a grid or cluster with the totals that the page's range is about: the present's, or a past range's.
 * @param {string} path
 * @param {Params} [params]
 * @returns {Result<any>}
 */
export function useTotals(path, params = {}) {
  const now = useNow();
  const { past, start, end, key } = useRange();
  const url = apiUrl(path, past ? { ...params, start, end } : params);
  return useAnswer({ subject: path, question: `${apiUrl(path, params)} ${past && key}`, url, beat: now });
}

/**
 * Fetches something over the page's time range, which is sent as start and end, again whenever the range moves.
 * @param {string | null} path under api/v1; null asks nothing
 * @param {Params} [params]
 * @param {{range?: Range, keep?: boolean}} [options] range: another than the page's
 */
export function useHistory(path, params = {}, { range, keep = false } = {}) {
  const pageRange = useRange();
  const now = useNow();
  const { start, end, key } = range ?? pageRange;
  if (path === null) return useAnswer(null);
  const subject = apiUrl(path, params);
  return useAnswer({
    subject: keep ? path : subject,
    question: `${subject} ${key}`,
    url: apiUrl(path, { ...params, start, end }),
    // A fixed range that ends in the future does not move, but its data grow.
    beat: Math.min(end, now),
  });
}
