import { Loaded, Notice } from "../../components/feedback.js";
import { Page } from "../../components/page.js";
import { Since, State } from "../../components/state.js";
import { GraphCard, Reports } from "../../graphs/graph-card.js";
import { useEvents } from "../../graphs/use-events.js";
import { html } from "../../lib/dom.js";
import { formatDuration, formatValue } from "../../lib/format.js";
import { href, useQuery } from "../../lib/router.js";
import { useApi } from "../../lib/use-api.js";
import { MetricSection } from "./metric-section.js";
import { UptimeStrip } from "./uptime-strip.js";

/** @import { Host } from "../../lib/types.js" */

const troubles = {
  down: ["This host is down.", "The graphs show what led up to it."],
  stale: [
    "This host’s metrics are stale.",
    "Its gmond sends heartbeats but no values. Check its log for a hung module.",
  ],
  unreachable: ["This host’s cluster is unreachable.", "gmetad cannot poll it, so the host may be up or down."],
  elsewhere: ["Another gmetad polls this host.", "Only its history is shown here."],
  retired: ["This host is retired.", "No source reports it any more, and only its history is left."],
};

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

export default function HostPage() {
  const query = useQuery();
  const scope = { c: query.get("c") ?? "", h: query.get("h") ?? "" };
  const m = query.get("m");
  const result = useApi("host", scope);
  const events = useEvents(scope);
  const trail = [
    { label: "Grid", href: href({}) },
    { label: scope.c, href: href({ c: scope.c, m }) },
  ];

  return html`<${Page} title=${scope.h} trail=${trail} badge=${result.data && html`<${State} state=${result.data.state} />`}>
    <${Loaded} result=${result} what="the host">
      ${(/** @type {Host} */ host) =>
        html`${
          host.state !== "up" &&
          html`<${Notice} state=${host.state}>
            <b>${troubles[host.state][0]}</b> ${troubles[host.state][1]}${" "}
            ${host.state !== "stale" && host.heard && html`Not heard from <${Since} time=${host.heard} />`}
          <//>`
        }
          <div class="host-head"><${Facts} host=${host} /><${UptimeStrip} scope=${scope} /></div>
          ${m && html`<${GraphCard} key=${m} params=${{ ...scope, m }} subtitle=${host.metrics.find(({ name }) => name === m)?.title} height=${170} points=${600} events=${events} />`}
          <${Reports} names=${host.reports} scope=${scope} events=${events} />
          <${MetricSection} host=${host} events=${events} />`}
    <//>
  <//>`;
}
