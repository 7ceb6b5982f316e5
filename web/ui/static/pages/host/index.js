import { Loaded } from "../../components/feedback.js";
import { valueText } from "../../components/metric-value.js";
import { Page } from "../../components/page.js";
import { State } from "../../components/state.js";
import { GraphCard, Reports } from "../../graphs/graph-card.js";
import { useEvents } from "../../graphs/use-events.js";
import { html, useEffect, useRef } from "../../lib/dom.js";
import { formatDuration, formatValue } from "../../lib/format.js";
import { displayName, familyOf } from "../../lib/labels.js";
import { href, useQuery } from "../../lib/router.js";
import { useApi } from "../../lib/use-api.js";
import { HostAlerts, SilenceButton } from "./alerts.js";
import { FamilyCard, subtitleOf } from "./family-card.js";
import { MetricSection } from "./metric-section.js";
import { Trouble, useLeadUp } from "./trouble.js";
import { UptimeStrip } from "./uptime-strip.js";

/** @import { GridEvent, Host } from "../../lib/types.js" */

/** @param {{host: Host}} props */
function Facts({ host }) {
  const text = (/** @type {string} */ wanted) => host.metrics.find(({ name }) => name === wanted)?.value ?? "";
  const facts = {
    Uptime: host.state === "up" && host.booted && formatDuration(host.time - host.booted),
    CPUs: [text("cpu_num"), text("cpu_speed") && formatValue(Number(text("cpu_speed")), "MHz")]
      .filter(Boolean)
      .join(" × "),
    Memory: text("mem_total") && formatValue(Number(text("mem_total")), "KB"),
    System: ["os_name", "os_release", "machine_type"].map(text).join(" ").trim(),
    Address: host.ip,
    Location: host.location !== "unspecified" && host.location.replace(/^(\d+),(\d+),0$/, "Rack $1, rank $2"),
    Tags: host.tags,
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  if (known.length === 0) return null;
  return html`<dl class="card facts">${known.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/**
 * The metric that the address names: its graph, or its value if it has no history to draw.
 * @param {{host: Host, name: string, events: GridEvent[]}} props
 */
function Chosen({ host, name, events }) {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => ref.current?.scrollIntoView({ block: "nearest" }), []);
  const members = host.metrics.filter((one) => one.name === name || familyOf(one.name) === name);
  const metric = members.find((one) => one.name === name);
  let body = html`<${GraphCard} params=${{ c: host.cluster, h: host.name, m: name }} height=${170} points=${600} events=${events} />`;
  if (metric?.constant) {
    const subtitle = subtitleOf(host, [metric]);
    body = html`<dl class="card facts"><div><dt>${displayName(name)} ${subtitle && html`· ${subtitle}`}</dt><dd>${valueText(metric)}</dd></div></dl>`;
  } else if (members.length > 0) {
    body = html`<${FamilyCard} host=${host} members=${members} height=${170} points=${600} events=${events} />`;
  }
  return html`<div ref=${ref} class="chosen-metric">${body}</div>`;
}

export default function HostPage() {
  const query = useQuery();
  const scope = { c: query.get("c") ?? "", h: query.get("h") ?? "" };
  const m = query.get("m");
  const result = useApi("host", scope);
  const events = useEvents(scope);
  const back = useLeadUp(result.data);
  const trail = [
    { label: "Grid", href: href(back) },
    { label: result.data?.cluster ?? scope.c, href: href({ c: scope.c, m, ...back }) },
  ];

  return html`<${Page} title=${result.data?.name ?? scope.h} trail=${trail} badge=${result.data && html`<${State} state=${result.data.state} /><${SilenceButton} scope=${scope} />`}>
    <${Loaded} result=${result} what="the host">
      ${(/** @type {Host} */ host) =>
        html`<${Trouble} host=${host} />
          <${HostAlerts} scope=${scope} />
          <div class="host-head"><${Facts} host=${host} /><${UptimeStrip} scope=${scope} /></div>
          ${m && html`<${Chosen} key=${m} host=${host} name=${m} events=${events} />`}
          <${Reports} names=${host.reports} scope=${scope} events=${events} />
          <${MetricSection} host=${host} events=${events} />`}
    <//>
  <//>`;
}
