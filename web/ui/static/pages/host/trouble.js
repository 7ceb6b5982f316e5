// What is wrong with a host, and the way to the time when it went wrong.
import { Notice } from "../../components/feedback.js";
import { Since } from "../../components/state.js";
import { useRange } from "../../lib/clock.js";
import { html, useLayoutEffect, useRef } from "../../lib/dom.js";
import { presetParams, spanParams } from "../../lib/range.js";
import { hrefWith, route, setQuery } from "../../lib/router.js";

/** @import { Range } from "../../lib/range.js" */
/** @import { Host } from "../../lib/types.js" */

const troubles = {
  down: ["This host is down.", ""],
  stale: [
    "This host’s metrics are stale.",
    "Its gmond sends heartbeats but no values. Check its log for a hung module.",
  ],
  unreachable: ["This host’s cluster is unreachable.", "gmetad cannot poll it, so the host may be up or down."],
  elsewhere: ["Another gmetad polls this host.", "Only its history is shown here."],
  retired: ["This host is retired.", "No source reports it any more, and only its history is left."],
};

/** The share of the range that follows the end, so that the drop is in sight. */
const after = 0.1;

/** When the values of a host that is in trouble stopped. @param {Host | undefined} host */
const endOf = (host) => (host && !["up", "elsewhere"].includes(host.state) && (host.heard ?? host.last_value)) || null;

/** @param {number} end @param {Range} range */
function leadUp(end, range) {
  const length = range.end - range.start;
  return spanParams(end - length * (1 - after), end + length * after);
}

/**
 * Opens a host whose values stopped before the last hour, or day, at the time when they did. It does so once, so a
 * range chosen afterwards stays.
 * @param {Host | undefined} host
 * @returns {import("../../lib/query.js").Params} the range for links that lead back out
 */
export function useLeadUp(host) {
  const range = useRange();
  const moved = useRef(/** @type {{from: string, to: unknown} | null} */ (null));
  useLayoutEffect(() => {
    const end = endOf(host);
    if (!end || end > range.start || !range.preset) return;
    const params = leadUp(end, range);
    moved.current = { from: range.preset, to: String(params.cs) };
    setQuery(params, { replace: true });
  }, [Boolean(host)]);
  return moved.current && moved.current.to === route.value.get("cs") ? presetParams(moved.current.from) : {};
}

/** @param {{host: Host}} props */
export function Trouble({ host }) {
  const range = useRange();
  if (host.state === "up") return null;
  const end = endOf(host);
  const [headline, advice] = troubles[host.state];
  const silence = host.state === "stale" || !host.heard ? "No values" : "Not heard from";
  return html`<${Notice} state=${host.state}>
    <b>${headline}</b> ${advice} ${end && html`${silence} <${Since} time=${end} />. `}
    ${
      end &&
      (range.start < end && end <= range.end
        ? "The graphs show what led up to it."
        : html`<a href=${hrefWith(leadUp(end, range))}>Show what led up to it</a>`)
    }
  <//>`;
}
