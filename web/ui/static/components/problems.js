// What is wrong, where, and since when.
import { html, useState } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { href } from "../lib/router.js";
import { Since, State } from "./state.js";

/** @import { Problem } from "../lib/types.js" */

/**
 * @typedef {object} Entry
 * @property {string} state
 * @property {string} title
 * @property {string} href
 * @property {number | null} since
 * @property {string} [cluster]
 * @property {import("../lib/dom.js").Children} [reason]
 */

const foldedEntries = 6;
const namedHosts = 6;

/** @type {Record<string, string | undefined>} */
const states = { source_unreachable: "unreachable", hosts_down: "down", hosts_stale: "stale" };

/**
 * @param {Problem} problem
 * @returns {Entry}
 */
export function entryOf({ kind, message, since, cluster, grid, count = 0, hosts = [] }) {
  const hostHref = (/** @type {string} */ name) => href({ c: cluster, h: name });
  const entry = { state: states[kind] ?? "warning", title: message, since, href: href({ page: "status" }) };
  if (kind === "source_unreachable") {
    const [, title = message, reason] = /^(.* is unreachable): (.*)$/s.exec(message) ?? [];
    return { ...entry, title, reason };
  }
  if (grid) return { ...entry, href: href({ G: grid }) };
  if (!cluster) return entry;
  if (hosts.length === 1) return { ...entry, href: hostHref(hosts[0].name) };
  const reason = html`<span class="problem-hosts">
    ${hosts.slice(0, namedHosts).map(({ name }) => html`<a href=${hostHref(name)}>${name}</a>`)}
    ${count > namedHosts && html`<span>and ${formatCount(count - namedHosts)} more</span>`}
  </span>`;
  return { ...entry, href: href({ c: cluster }), reason };
}

/** @param {{entries: Entry[]}} props */
export function Problems({ entries }) {
  const [unfolded, setUnfolded] = useState(false);
  if (entries.length === 0) return null;
  const more = entries.length - foldedEntries;
  return html`<ul class="problems card flush" aria-label="Problems">
    ${(unfolded || more < 2 ? entries : entries.slice(0, foldedEntries)).map(
      (entry) => html`<li>
        <${State} state=${entry.state} />
        <div><a href=${entry.href}>${entry.title}</a> <span class="muted">${entry.reason}</span></div>
        <${Since} time=${entry.since} />
      </li>`,
    )}
    ${
      more > 1 &&
      html`<li>
      <button type="button" class="link" onClick=${() => setUnfolded(!unfolded)}>
        ${unfolded ? "Show fewer" : `${formatCount(more)} more`}
      </button>
    </li>`
    }
  </ul>`;
}
