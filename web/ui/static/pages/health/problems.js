// What is wrong at one moment. The grid page draws the same problems in rows of its own.
import { Since, StateIcon, toneOf } from "../../components/state.js";
import { clock } from "../../lib/clock.js";
import { html } from "../../lib/dom.js";
import { formatCount } from "../../lib/format.js";
import { presetParams, presets } from "../../lib/range.js";
import { href } from "../../lib/router.js";
import { useApi } from "../../lib/use-api.js";
import { byGroup, gravity } from "./model.js";

/** @import { Report, Verdict } from "./model.js" */

/** @typedef {{cluster: string, state: string, title: string, reason: string, since: number, href: string}} Problem */

/** The name of the group in a system that has only one. */
const soleGroup = "main";

/**
 * The verdicts that are not OK, the worst first. Groups of one system in the same state make one problem.
 * @param {Report} report
 * @returns {Problem[]}
 */
export function problemsOf({ nodes, partitions, raft }) {
  /** @param {Verdict} verdict @param {string} title */
  const problem = ({ state, reason, since, cluster }, title) => {
    const preset = presets.find(({ seconds }) => clock.value - since < seconds * 0.9) ?? presets[presets.length - 1];
    return {
      cluster,
      state,
      title,
      reason,
      since,
      href: href({ page: "health", c: cluster, ...presetParams(preset.name) }),
    };
  };
  const alike = Map.groupBy(raft.toSorted(byGroup), (group) =>
    JSON.stringify([group.cluster, group.instance, group.state]),
  );
  return [
    ...nodes.map((verdict) => problem(verdict, `${verdict.cluster} nodes`)),
    ...partitions.map((verdict) => problem(verdict, `${verdict.cluster} ${verdict.instance}`)),
    ...[...alike.values()].map(([first, ...more]) => {
      const others =
        more.length > 1 ? ` and ${formatCount(more.length)} more groups` : more.map(({ group }) => ` and ${group}`);
      const groups = first.group === soleGroup && more.length === 0 ? "" : ` ${first.group}${others}`;
      return problem(first, `${first.cluster} ${first.instance}${groups}`);
    }),
  ]
    .filter(({ state }) => state !== "ok")
    .sort((a, b) => gravity(b) - gravity(a));
}

/**
 * The present problems of partitioned stores and consensus groups; undefined until they are known.
 * @param {string} [cluster]
 */
export function useHealthProblems(cluster) {
  const { data } = useApi("health", { c: cluster, problems: 1 });
  return data ? problemsOf({ ...data, nodes: [] }) : undefined;
}

/** @param {{problems: Problem[], until?: number}} props until is the moment shown, if that is not now */
export function HealthProblems({ problems, until }) {
  return html`<ul class="health-problems">
    ${problems.map(
      ({ state, title, reason, since, href: link }) => html`<li>
        <${StateIcon} state=${state} />
        <a href=${link}>${title}</a>
        <${Since} time=${since} until=${until} />
        <p><span class=${toneOf(state)}>${state}:</span> ${reason}</p>
      </li>`,
    )}
  </ul>`;
}
