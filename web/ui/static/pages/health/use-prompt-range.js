import { useRange } from "../../lib/clock.js";
import { lastNews } from "../../lib/news.js";
import { useStore } from "../../lib/store.js";

/**
 * The page's range, brought up to the present as soon as a verdict changes. Left alone, a range of a day moves
 * on only every few minutes, which is too late for an outage.
 */
export function usePromptRange() {
  const range = useRange();
  const changed = useStore(lastNews);
  const ahead = range.live ? Math.max(0, changed - range.end) : 0;
  return { ...range, start: range.start + ahead, end: range.end + ahead };
}
