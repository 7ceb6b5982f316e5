import { useRange } from "../lib/clock.js";
import { html } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { presetParams } from "../lib/range.js";
import { href, hrefWith } from "../lib/router.js";
import { Notice } from "./feedback.js";
import { Problems } from "./problems.js";

/**
 * The present's problems. A page about the past only says that there are some, so that they are not taken for its own.
 * @param {{entries: import("./problems.js").Entry[], cluster?: string}} props
 */
export function PresentProblems({ entries, cluster }) {
  const { past, end } = useRange();
  if (!past) return html`<${Problems} entries=${entries} />`;
  const now = entries.length > 0 ? `${plural(entries.length, "problem")} now` : "the present";
  return html`<${Notice} state="unknown">
    This page shows the past. See <a href=${href({ page: "health", c: cluster, at: end })}>the problems then</a>, or${" "}
    <a href=${hrefWith(presetParams("hour"))}>${now}</a>.
  <//>`;
}
