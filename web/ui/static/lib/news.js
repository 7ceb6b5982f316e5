// Learns from gmetad, as it happens, that a verdict has changed, and refreshes the page.
import { apiUrl } from "./api.js";
import { currentTime, refresh } from "./clock.js";
import { Store } from "./store.js";

/** gmetad answers a wait within this long, with or without news. */
const waitSeconds = 26;
/** A grid that changes all the time refreshes its pages no more often than this. Nor is a failure tried sooner. */
const pauseSeconds = 1;
const retrySeconds = 5;

/** When a verdict last changed while the page was open, or 0. */
export const lastNews = new Store(0);

/** @param {number} seconds */
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

/** Starts to listen. A browser has few connections to one server, so one window waits for all that are visible. */
export async function startNews() {
  const windows = new BroadcastChannel(`news ${new URL(".", document.baseURI)}`);
  const rank = Math.random();
  let seen = "";
  let othersUntil = 0;
  let waiting = new AbortController();

  /** @param {string} digest */
  function learn(digest) {
    if (seen && digest !== seen && !document.hidden) {
      refresh();
      lastNews.set(currentTime());
    }
    seen = digest;
  }
  windows.onmessage = ({ data }) => {
    if (data.digest) learn(data.digest);
    if (data.rank > rank) {
      othersUntil = Date.now() + data.seconds * 1000;
      if (data.seconds) waiting.abort();
    }
  };
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) return;
    waiting.abort();
    windows.postMessage({ rank, seconds: 0 });
  });

  for (;;) {
    if (document.hidden || Date.now() < othersUntil) {
      await sleep(pauseSeconds);
      continue;
    }
    waiting = new AbortController();
    windows.postMessage({ rank, seconds: waitSeconds + pauseSeconds });
    // The page's own requests say so when gmetad does not answer, or wants a login.
    const signal = AbortSignal.any([waiting.signal, AbortSignal.timeout(2 * waitSeconds * 1000)]);
    const answer = await fetch(apiUrl("health/news", { seen }), { signal })
      .then((response) => response.json())
      .catch(() => null);
    const first = !seen;
    if (answer?.digest) {
      learn(answer.digest);
      windows.postMessage({ digest: answer.digest });
    }
    if (!first || !seen) await sleep(answer?.digest || waiting.signal.aborted ? pauseSeconds : retrySeconds);
  }
}
