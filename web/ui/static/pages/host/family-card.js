import { Stopped } from "../../components/metric-value.js";
import { GraphCard } from "../../graphs/graph-card.js";
import { html } from "../../lib/dom.js";
import { formatCount } from "../../lib/format.js";
import { familyOf, labelText, splitLabels } from "../../lib/labels.js";
import { everyLabelSet, exactly } from "../../lib/pattern.js";
import { href } from "../../lib/router.js";

/** @import { GridEvent, Host, Metric } from "../../lib/types.js" */

/** A filter that leaves up to this many of a name's label sets draws only those. */
const mostNamed = 10;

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
    const some =
      members.length <= mostNamed &&
      members.length < host.metrics.filter((m) => m.name.startsWith(`${family};`)).length;
    const mreg = some ? members.map((member) => exactly(member.name)) : everyLabelSet(family);
    params = { c: host.cluster, hreg: exactly(host.name), mreg, lgnd_xh: 1 };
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
