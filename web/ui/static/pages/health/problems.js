// What is wrong at one moment, with each consequence under its cause.
import { healthHref, withConsequences } from "../../components/problems.js";
import { Since, StateIcon, nameOf, toneOf } from "../../components/state.js";
import { html } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { Acknowledge } from "./actions.js";
import { hasCause, ofSystem } from "./model.js";
import { Sides } from "./network.js";

/** @import { Problem, Report } from "./model.js" */

/** The state to show. To the cluster a host's trouble is a degradation, but the row is about the host. @param {Problem} problem */
export function shownState(problem) {
  if (problem.kind !== "host") return problem.state;
  return hasCause(problem, "hosts_stale") ? "stale" : "down";
}

/** @param {{report: Report, until?: number}} props until is the moment shown, if that is not now */
export function HealthProblems({ report, until }) {
  const all = report.problems.flatMap(withConsequences);

  /** @param {Problem} problem @returns {import("../../lib/dom.js").Children} */
  function row(problem) {
    const { kind, cluster, instance, groups, title, reason, since, hosts = [], consequences } = problem;
    const state = shownState(problem);
    const network = report.networks.find(ofSystem(problem));
    return html`<li key="${kind} ${title} ${groups} ${kind === "data_loss" && since}">
      <${StateIcon} state=${state} />
      <a href=${healthHref(problem, until)}>${title}</a>
      <${Since} time=${since} until=${until} />
      <p><span class=${toneOf(state)}>${nameOf(state)}:</span> ${reason}${hosts.length > 3 && ` (${plural(hosts.length, "host")})`}</p>
      ${network && network.sides.length > 1 && all.find(ofSystem(problem)) === problem && html`<div><${Sides} network=${network} groups=${report.raft.filter(ofSystem(problem))} /></div>`}
      ${kind === "data_loss" && !until && html`<div><${Acknowledge} cluster=${cluster} instance=${instance} /></div>`}
      ${consequences && html`<ul class="consequences" aria-label="Consequences">${consequences.map(row)}</ul>`}
    </li>`;
  }
  return html`<ul class="health-problems">${report.problems.map(row)}</ul>`;
}
