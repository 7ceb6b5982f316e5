import { html } from "../lib/dom.js";
import { useSession } from "../lib/session.js";

/** Says that the page is not the whole grid, lest “no problems” be taken for all of it. */
export function Limited() {
  if (!useSession().limited) return null;
  return html`<span class="tag truncate" title="Private clusters are left out of the totals and the problems too">Private clusters hidden</span>`;
}
