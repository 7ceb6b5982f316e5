// The grid as it is, or was: each system's network, members, partitions and groups, and the hosts in trouble.
import { Since, State, StateIcon } from "../../components/state.js";
import { clock } from "../../lib/clock.js";
import { html } from "../../lib/dom.js";
import { formatCount, plural } from "../../lib/format.js";
import { byName } from "../../lib/pattern.js";
import { spanParams } from "../../lib/range.js";
import { href } from "../../lib/router.js";
import { Retire } from "./actions.js";
import { Matrix } from "./matrix.js";
import { gravity, marginOf, ofSystem, shortName, worstGravity } from "./model.js";
import { NetworkMap } from "./network.js";
import { shownState } from "./problems.js";

/** @import { Member, Nodes, Owner, Partitions, Raft, Report } from "./model.js" */

const mostListed = 24;
/** With more groups than this, a system gets the whole width. */
const manyGroups = 8;

/** A member as its own cluster knows it. @param {Member} member */
const retirable = ({ name, cluster }) => ({ cluster, host: name.replace(`${cluster}/`, "") });

/** How much a link to graphs shows on each side of a past moment. */
const marginSeconds = 30 * 60;

/**
 * The page of a host or cluster, around the moment shown if that is not now.
 * @param {{c: string, h?: string}} subject
 * @param {number} [until]
 */
const graphsHref = (subject, until) =>
  href({
    ...subject,
    ...(until ? spanParams(until - marginSeconds, Math.min(until + marginSeconds, clock.value)) : {}),
  });

/** @param {{report: Report, past: boolean}} props */
export function Moment({ report, past }) {
  const until = past ? report.time : undefined;
  const systems = [
    ...Map.groupBy([...report.partitions, ...report.raft], ({ cluster, instance }) =>
      JSON.stringify([cluster, instance]),
    ),
  ].sort(([, a], [, b]) => worstGravity(b) - worstGravity(a));
  const troubled = report.nodes.filter(({ hosts }) => hosts?.length);
  return html`<div class="moment">
    ${systems.map(([key, verdicts]) => html`<${SystemCard} key=${key} verdicts=${verdicts} report=${report} until=${until} />`)}
    ${troubled.map((nodes) => html`<${NodesCard} key=${nodes.cluster} nodes=${nodes} report=${report} until=${until} />`)}
    ${systems.length === 0 && html`<${NoSystems} nodes=${report.nodes} />`}
  </div>`;
}

/** @param {{nodes: Nodes[]}} props */
function NoSystems({ nodes }) {
  if (nodes.every(({ state }) => state === "unknown"))
    return html`<p class="card muted">No cluster is in sight, so nothing is known of grid systems.</p>`;
  return html`<p class="card muted">
    No grid system reports from the clusters in sight. To follow partitions and Raft groups, run${" "}
    <code>gmond --discover</code> on each member's machine.
  </p>`;
}

/** @param {{verdicts: (Partitions | Raft)[], report: Report, until?: number}} props */
function SystemCard({ verdicts, report, until }) {
  const { cluster, instance } = verdicts[0];
  const groups = verdicts.filter((verdict) => "group" in verdict);
  const store = /** @type {Partitions | undefined} */ (verdicts.find((verdict) => !("group" in verdict)));
  const network = report.networks.find(ofSystem(verdicts[0]));
  const worst = verdicts.reduce((a, b) => (gravity(b) > gravity(a) ? b : a));
  const members = verdicts.flatMap((verdict) => /** @type {Member[]} */ (verdict.members ?? []));
  const down = new Map(members.filter(({ state }) => state === "down").map((member) => [member.name, member]));
  return html`<article class="card ${groups.length > manyGroups || (network && verdicts.length > 1) ? "wide" : ""}" aria-label="${cluster} ${instance}">
    <header>
      <h3>${instance} <span class="muted">${cluster}</span></h3>
      <${State} state=${worst.state} />
      <${Since} time=${worst.since} until=${until} />
      ${report.data_loss.some(ofSystem(worst)) && html`<span class="tag bad">Data may have been lost</span>`}
      ${groups.some((group) => marginOf(group) === 0) && html`<span class="tag warn">One failure from losing quorum</span>`}
      ${!until && down.size > 0 && html`<${Retire} instance=${instance} members=${[...down.values()].map(retirable)} />`}
    </header>
    <div class="system-parts">
      ${network && html`<${NetworkMap} network=${network} members=${members} groups=${groups} />`}
      <div>
        ${store && html`<${Store} store=${store} until=${until} />`}
        ${groups.length > 0 && html`<${Matrix} groups=${groups} title="${cluster} ${instance}" />`}
      </div>
    </div>
  </article>`;
}

/** @param {Partitions} store */
function backupsOf({ safe, under_replicated: short }) {
  if (short) return `${formatCount(short)} short`;
  return safe === null ? null : safe ? "in place" : "missing";
}

/** @param {{store: Partitions, until?: number}} props */
function Store({ store, until }) {
  const owners = (store.members ?? []).toSorted((a, b) => gravity(b) - gravity(a)).slice(0, mostListed);
  const most = Math.max(...owners.map(({ owned }) => owned ?? 0), 1);
  const unlisted = (store.members?.length ?? 0) - owners.length;
  const figures = {
    Partitions: store.total,
    Backups: backupsOf(store),
    "Without owner": store.unavailable,
    Migrating: store.migrating,
  };
  return html`${store.reason && html`<p>${store.reason}</p>`}
    ${
      Object.values(figures).some((value) => value !== null) &&
      html`<dl class="store-figures">
        ${Object.entries(figures).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value === null ? html`<span class="muted">unknown</span>` : typeof value === "number" ? formatCount(value) : value}</dd></div>`)}
        ${store.skew !== null && html`<div><dt title="The largest share over the mean share">Skew</dt><dd>${store.skew.toFixed(2)}</dd></div>`}
      </dl>`
    }
    <ul class="members">
      ${owners.sort((a, b) => byName(a.name, b.name)).map((owner) => html`<${Share} owner=${owner} most=${most} until=${until} />`)}
      ${unlisted > 0 && html`<li class="muted">and ${formatCount(unlisted)} more</li>`}
    </ul>`;
}

/** @param {{owner: Owner, most: number, until?: number}} props */
function Share({ owner: { name, cluster, host, state, note, duty, owned }, most, until }) {
  return html`<li>
    <${StateIcon} state=${state} />
    <a class="truncate" title=${name} href=${graphsHref({ c: cluster, h: host }, until)}>${shortName(name)}</a>
    ${
      state === "up" && owned !== null
        ? html`<span class="share"><i style=${{ width: `${(owned / most) * 100}%` }}></i></span><b>${formatCount(owned)}</b>`
        : html`<span class="muted truncate" title=${note}>${[duty, state, note].filter(Boolean).join(", ")}</span>`
    }
  </li>`;
}

/** Hosts whose trouble began together share a row. @param {{nodes: Nodes, report: Report, until?: number}} props */
function NodesCard({ nodes: { cluster, state, up, down, hosts = [] }, report, until }) {
  const rows = [
    ...report.problems
      .filter((problem) => problem.kind === "host" && problem.cluster === cluster)
      .map((problem) => ({
        names: problem.hosts ?? [],
        list: problem.host_list,
        state: shownState(problem),
        since: problem.since,
      })),
    ...hosts
      .filter(({ flapping }) => flapping)
      .map(({ name, since }) => ({ names: [name], list: name, state: "flapping", since })),
    ...hosts
      .filter((host) => host.state === "unknown")
      .map(({ name, since }) => ({ names: [name], list: name, state: "unknown", since })),
  ];
  const dead = hosts.filter((host) => host.state === "down").map(({ name }) => ({ cluster, host: name }));
  const unlisted = rows.slice(mostListed).flatMap(({ names }) => names).length;
  return html`<article class="card" aria-label="${cluster} nodes">
    <header>
      <h3>Nodes <span class="muted">${cluster}</span></h3>
      <${State} state=${state} />
      <span class="muted">${formatCount(up ?? 0)} up, ${formatCount(down ?? 0)} down</span>
      ${!until && dead.length > 0 && html`<${Retire} members=${dead} />`}
    </header>
    <ul class="members hosts">
      ${rows.slice(0, mostListed).map(
        ({ names, list, state: condition, since }) => html`<li>
          <${StateIcon} state=${condition} />
          <a class="truncate" title=${list} href=${graphsHref({ c: cluster, h: names.length === 1 ? names[0] : undefined }, until)}>${names.length === 1 ? shortName(names[0]) : list}</a>
          <span class="muted truncate">${condition} <${Since} time=${since} until=${until} /></span>
        </li>`,
      )}
      ${unlisted > 0 && html`<li><a href=${graphsHref({ c: cluster }, until)}>and ${plural(unlisted, "more host")}</a></li>`}
    </ul>
  </article>`;
}
