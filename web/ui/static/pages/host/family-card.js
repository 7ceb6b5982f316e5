import { Stopped } from "../../components/metric-value.js";
import { GraphCard } from "../../graphs/graph-card.js";
import { html } from "../../lib/dom.js";
import { formatCount } from "../../lib/format.js";
import { familyOf, labelText, splitLabels } from "../../lib/labels.js";
import { everyLabelSet, exactly } from "../../lib/pattern.js";
import { href } from "../../lib/router.js";

/** @import { GridEvent, Host, Metric } from "../../lib/types.js" */

/** The characters of names that an address has room for. */
const mostNamed = 2000;

/**
 * What picks these label sets out of the host's. Another exporter may have the same name, and a filter may leave only some.
 * @param {Host} host
 * @param {Metric[]} members
 */
function patternFor(host, members) {
  const family = familyOf(members[0].name);
  const [job] = /;job=[^;]+/.exec(members[0].name) ?? [];
  const hasJob = (/** @type {Metric} */ { name }) => !job || `${name};`.includes(`${job};`);
  const oneJob = members.every(hasJob);
  const all = host.metrics.filter((metric) => metric.name.startsWith(`${family};`) && (!oneJob || hasJob(metric)));
  const named = members.map((member) => exactly(member.name));
  if (members.length < all.length && named.join("").length <= mostNamed) return named;
  return everyLabelSet(family, oneJob ? job : undefined);
}

/**
 * A metric's labels and title, or on a running host that it has stopped.
 * @param {Host} host
 * @param {Metric[]} members of one name
 */
export function subtitleOf(host, members) {
  const running = ["up", "stale"].includes(host.state);
  const [metric] = members;
  if (members.every(({ stale, stored }) => stale || (stored && running))) return html`<${Stopped} metric=${metric} />`;
  const { base, labels } = splitLabels(metric.name);
  const title = metric.title && metric.title !== base ? metric.title : labels.length > 0 && metric.description;
  return [members.length > 1 ? `${formatCount(members.length)} series` : labelText(metric.name), title]
    .filter(Boolean)
    .join(" · ");
}

/**
 * One graph for a name, with a line for each label set.
 * @param {{host: Host, members: Metric[], height: number, points?: number, events: GridEvent[]}} props
 */
export function FamilyCard({ host, members, height, points, events }) {
  const [{ name }] = members;
  const family = familyOf(name);
  /** @type {import("../../lib/query.js").Params} */
  let params = { c: host.cluster, h: host.name, m: name };
  if (members.length > 1) {
    params = { c: host.cluster, hreg: exactly(host.name), mreg: patternFor(host, members), lgnd_xh: 1 };
  }
  return html`<${GraphCard}
    id=${family}
    params=${params}
    title=${splitLabels(name).base}
    href=${href({ page: "periods", ...params })}
    subtitle=${subtitleOf(host, members)}
    height=${height}
    points=${points}
    events=${events}
  />`;
}
