import { extentOf } from "../../chart/layers.js";
import { Spark } from "../../chart/spark.js";
import { State } from "../../components/state.js";
import { percentOf, wholePercent } from "../../components/totals.js";
import { useRange } from "../../lib/clock.js";
import { html, useMemo } from "../../lib/dom.js";
import { formatCount, formatTime, plural } from "../../lib/format.js";
import { href, navigate } from "../../lib/router.js";
import { useHistory } from "../../lib/use-api.js";
import { useNearScreen, useWidth } from "../../lib/use-layout.js";
import { gravity } from "../health/model.js";

/** @import { Card, Graph, Problem } from "../../lib/types.js" */

const sparkHeight = 44;

/**
 * Load per CPU over the range, on an axis that reaches 100% so that cards compare.
 * @param {{card: Card, link: string, near: boolean}} props
 */
function LoadSpark({ card, link, near }) {
  const [ref, width] = useWidth();
  const { data, error } = useHistory(near ? "graphs" : null, { c: card.name, m: ["load_one", "cpu_num"], points: 120 });
  const [load, cpus] = /** @type {Graph[]} */ (data?.graphs ?? []);
  const values = useMemo(
    () => load?.series[0]?.values.map((value, i) => percentOf(value, cpus.series[0]?.values[i] ?? null)) ?? [],
    [data],
  );
  return html`<div ref=${ref}>
    ${error && error.status > 0 && html`<p class="error truncate" title=${error.message}>${error.message}</p>`}
    <${Spark}
      rows=${{ start: load?.start ?? 0, step: load?.step ?? 1, units: "%" }}
      values=${values}
      axis=${{ min: 0, max: Math.max(100, extentOf([values]).high) }}
      width=${width}
      height=${sparkHeight}
      label="Load per CPU of ${card.name}"
      stroke=${card.reachable ? undefined : "--unknown"}
      onPick=${() => navigate(link)}
    />
  </div>`;
}

/** @param {{card: Card, problems: Problem[], health?: {state: string}, alerts: string[]}} props */
function Verdict({ card, problems, health, alerts }) {
  const { past } = useRange();
  const stale = problems.reduce((sum, { kind, count = 0 }) => sum + (kind === "hosts_stale" ? count : 0), 0);
  if (!card.reachable && past) return html`<${State} state="unknown">Not heard<//>`;
  if (!card.reachable) return html`<${State} state="unreachable" />`;
  if (health && !past && gravity(health) > gravity({ state: "down" })) return html`<${State} state=${health.state} />`;
  if (card.totals.down > 0) return html`<${State} state="down">${formatCount(card.totals.down)} down<//>`;
  if (past) return html`<span class="muted">${formatCount(card.totals.up)} up</span>`;
  const worst = ["critical", "warning", "info"].find((severity) => alerts.includes(severity));
  const firing = worst && html`<${State} state=${worst}>${plural(alerts.length, "alert")}<//>`;
  if (worst === "critical") return firing;
  if (health) return html`<${State} state=${health.state} />`;
  if (stale) return html`<${State} state="stale">${formatCount(stale)} stale<//>`;
  if (firing) return firing;
  return card.totals.up > 0 ? html`<${State} state="ok" />` : html`<${State} state="unknown">No hosts<//>`;
}

/**
 * A cluster or child grid at a glance.
 * @param {{card: Card, isGrid: boolean, problems: Problem[], health?: {state: string}, alerts: string[]}} props
 *   alerts: the severity of each that fires
 */
export function SourceCard({ card, isGrid, problems, health, alerts }) {
  const [ref, near] = useNearScreen();
  const { past } = useRange();
  const { name, totals, reachable } = card;
  const link = href(isGrid ? { G: name } : { c: name });
  const size = [
    isGrid && "Child grid",
    (reachable || !past) && plural(totals.up + totals.down, "host"),
    totals.cpus && plural(Math.round(totals.cpus), "CPU"),
  ];
  const shares = {
    Load: percentOf(totals.load_one, totals.load_cpus),
    CPU: totals.cpu_percent,
    Memory: percentOf(totals.mem_used, totals.mem_measured),
  };
  return html`<article ref=${ref} class="card source-card ${reachable ? "" : "unreachable"}">
    <header>
      <h3 class="truncate"><a href=${link}>${name}</a></h3>
      <${Verdict} card=${card} problems=${problems} health=${health} alerts=${alerts} />
    </header>
    <p class="muted">${size.filter(Boolean).join(" · ")}</p>
    <${LoadSpark} card=${card} link=${link} near=${near} />
    ${
      reachable || past
        ? html`<dl>
          ${Object.entries(shares).map(([label, share]) => html`<div><dt>${label}</dt><dd>${wholePercent(share)}</dd></div>`)}
        </dl>`
        : html`<p class="muted">Last seen ${formatTime(card.polled)}. Its hosts may be up or down.</p>`
    }
  </article>`;
}
