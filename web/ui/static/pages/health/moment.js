// The grid as it is, or was: each system's members, partitions and groups, and the hosts in trouble.
import { Since, State, StateIcon } from "../../components/state.js";
import { html } from "../../lib/dom.js";
import { formatCount, plural } from "../../lib/format.js";
import { byName } from "../../lib/pattern.js";
import { href } from "../../lib/router.js";
import { Matrix } from "./matrix.js";
import { gravity, shortName } from "./model.js";
import { Retire } from "./retire.js";

/** @import { Member, Nodes, Owner, Partitions, Raft, Report } from "./model.js" */

const mostListed = 24;
/** With more groups than this, a system gets the whole width. */
const manyGroups = 8;

/** A member as its own cluster knows it. @param {Member} member */
const retirable = ({ name, cluster }) => ({ cluster, host: name.replace(`${cluster}/`, "") });

/** @param {{report: Report, past: boolean}} props */
export function Moment({ report, past }) {
  const until = past ? report.time : undefined;
  const systems = Map.groupBy([...report.partitions, ...report.raft], ({ cluster, instance }) =>
    JSON.stringify([cluster, instance]),
  );
  const troubled = report.nodes.filter(({ hosts }) => hosts?.length);
  return html`<div class="moment">
    ${[...systems].map(([key, verdicts]) => html`<${SystemCard} key=${key} verdicts=${verdicts} until=${until} />`)}
    ${troubled.map((nodes) => html`<${NodesCard} key=${nodes.cluster} nodes=${nodes} until=${until} />`)}
    ${
      systems.size === 0 &&
      html`<p class="card muted">
        No grid system reports here. To follow partitions and Raft groups, load a module such as <code>etcd_module</code> or
        <code>hazelcast_module</code> in each member's gmond.conf.
      </p>`
    }
  </div>`;
}

/** @param {{verdicts: (Partitions | Raft)[], until?: number}} props */
function SystemCard({ verdicts, until }) {
  const { cluster, instance } = verdicts[0];
  const groups = verdicts.filter((verdict) => "group" in verdict);
  const store = /** @type {Partitions | undefined} */ (verdicts.find((verdict) => !("group" in verdict)));
  const worst = verdicts.reduce((a, b) => (gravity(b) > gravity(a) ? b : a));
  const members = verdicts.flatMap((verdict) => /** @type {Member[]} */ (verdict.members ?? []));
  const absent = new Map(members.filter(({ state }) => state !== "up").map((member) => [member.name, member]));
  return html`<article class="card ${groups.length > manyGroups ? "wide" : ""}" aria-label="${cluster} ${instance}">
    <header>
      <h3>${instance} <span class="muted">${cluster}</span></h3>
      <${State} state=${worst.state} />
      <${Since} time=${worst.since} until=${until} />
      ${
        !until &&
        absent.size > 0 &&
        html`<${Retire} instance=${instance} members=${[...absent.values()].map(retirable)} />`
      }
    </header>
    ${store && html`<${Store} store=${store} />`}
    ${groups.length > 0 && html`<${Matrix} groups=${groups} title="${cluster} ${instance}" />`}
  </article>`;
}

/** @param {Partitions} store */
function backupsOf({ safe, under_replicated: short }) {
  if (short) return `${formatCount(short)} short`;
  return safe === null ? null : safe ? "in place" : "missing";
}

/** @param {{store: Partitions}} props */
function Store({ store }) {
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
      ${owners.sort((a, b) => byName(a.name, b.name)).map((owner) => html`<${Share} owner=${owner} most=${most} />`)}
      ${unlisted > 0 && html`<li class="muted">and ${formatCount(unlisted)} more</li>`}
    </ul>`;
}

/** @param {{owner: Owner, most: number}} props */
function Share({ owner: { name, cluster, host, state, note, duty, owned }, most }) {
  return html`<li>
    <${StateIcon} state=${state} />
    <a class="truncate" title=${name} href=${href({ c: cluster, h: host })}>${shortName(name)}</a>
    ${
      state === "up" && owned !== null
        ? html`<span class="share"><i style=${{ width: `${(owned / most) * 100}%` }}></i></span><b>${formatCount(owned)}</b>`
        : html`<span class="muted truncate" title=${note}>${[duty, state, note].filter(Boolean).join(", ")}</span>`
    }
  </li>`;
}

/** @param {{nodes: Nodes, until?: number}} props */
function NodesCard({ nodes: { cluster, state, up, down, hosts = [] }, until }) {
  const listed = hosts.slice(0, mostListed);
  const absent = listed.filter((host) => host.state !== "up").map(({ name }) => ({ cluster, host: name }));
  return html`<article class="card" aria-label="${cluster} nodes">
    <header>
      <h3>Nodes <span class="muted">${cluster}</span></h3>
      <${State} state=${state} />
      <span class="muted">${formatCount(up ?? 0)} up, ${formatCount(down ?? 0)} down</span>
      ${!until && absent.length > 0 && html`<${Retire} members=${absent} />`}
    </header>
    <ul class="members">
      ${listed.map(
        (host) => html`<li>
          <${StateIcon} state=${host.state === "up" ? "flapping" : host.state} />
          <a class="truncate" title=${host.name} href=${href({ c: cluster, h: host.name })}>${shortName(host.name)}</a>
          <span class="muted truncate">${host.flapping ? "flapping, " : ""}${host.state} <${Since} time=${host.since} until=${until} /></span>
        </li>`,
      )}
      ${hosts.length > listed.length && html`<li><a href=${href({ c: cluster })}>and ${plural(hosts.length - listed.length, "more host")}</a></li>`}
    </ul>
  </article>`;
}
