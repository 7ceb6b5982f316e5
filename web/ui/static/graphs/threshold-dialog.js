// "Alert on this": a rule from a threshold and a duration, tried on last week before it is saved.
import { Chart } from "../chart/chart.js";
import { Field, valueOf } from "../components/controls.js";
import { EditDialog } from "../components/dialog.js";
import { apiUrl, request } from "../lib/api.js";
import { HOUR, parseLength } from "../lib/calendar.js";
import { currentTime } from "../lib/clock.js";
import { html, useEffect, useMemo, useState } from "../lib/dom.js";
import { formatCount, formatDuration, formatSpan, formatTime, formatValue, plural } from "../lib/format.js";
import { presetRange } from "../lib/range.js";
import { href, navigate } from "../lib/router.js";
import { FieldError, change } from "../lib/use-action.js";
import { useHistory } from "../lib/use-api.js";
import { useDebounced } from "../lib/use-debounced.js";
import { plotOf } from "./plot.js";

/** @import { Graph } from "../lib/types.js" */
/** @import { Threshold } from "../pages/alerts/model.js" */

/**
 * @typedef {{cluster: string, host: string, start: number, fired: number, end?: number | null, peak: number}} Firing
 * @typedef {{total: number, hosts: number, start: number, end: number, first: number, firings: Firing[]}} Preview
 */

const mostListed = 4;

/**
 * Reads the form, but for the rule's name and severity.
 * @param {Record<string, string>} fields
 * @param {Partial<Threshold>} start
 * @returns {Threshold}
 */
function conditionOf({ metric, op, value, for: lasting, scope }, { cluster, host }) {
  if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(value.trim()))
    throw new FieldError("value", "Write a plain number, such as 12.5, with no unit or comma.");
  const seconds = /^0+\s*[a-z]*$/.test(lasting.trim()) ? 0 : parseLength(lasting);
  if (seconds === null) throw new FieldError("for", "Write a length such as “5 min” or “2 h”, or 0.");
  return {
    cluster: scope === "grid" ? undefined : cluster,
    host: scope === "host" ? host : undefined,
    metric,
    op,
    value: Number(value),
    for: seconds,
  };
}

/**
 * @param {string} condition as JSON, or "" for none
 * @returns {{preview?: Preview, error?: Error}} nothing that answers an earlier condition
 */
function usePreview(condition) {
  const settled = useDebounced(condition, 300);
  const [answer, setAnswer] = useState(/** @type {{to?: string, preview?: Preview, error?: Error}} */ ({}));
  useEffect(() => {
    const controller = new AbortController();
    const take = (/** @type {object} */ outcome) => controller.signal.aborted || setAnswer({ to: settled, ...outcome });
    if (settled) {
      request(apiUrl("alerts/preview"), { method: "POST", body: JSON.parse(settled), signal: controller.signal }).then(
        (preview) => take({ preview }),
        (error) => take({ error }),
      );
    }
    return () => controller.abort();
  }, [settled]);
  return answer.to === condition ? answer : {};
}

/** @param {{preview: Preview, units: string}} props */
function Firings({ preview: { total, hosts, firings, start, end: now, first }, units }) {
  if (!first) return html`<p><b>There is no history to try it on.</b></p>`;
  const period = first - start > HOUR ? `since its history began (${formatTime(first)})` : "in the last week";
  if (total === 0) return html`<p><b>It would not have fired</b> ${period}.</p>`;
  const latest = firings.toSorted((a, b) => b.fired - a.fired).slice(0, mostListed);
  return html`<p><b>It would have fired ${total === 1 ? "once" : plural(total, "time")}</b> ${period}${hosts > 1 && `, on ${formatCount(hosts)} hosts`}.</p>
    <ul class="threshold-firings">
      ${latest.map(
        ({ host, fired, end, peak }) => html`<li>
          <span class="truncate">${host}</span><span class="muted">${end && end < now ? formatSpan(fired, end) : `since ${formatTime(fired)}`}</span><b>${formatValue(peak, units)}</b>
        </li>`,
      )}
    </ul>`;
}

/**
 * The last week of one host, with the threshold and the times at which it would have fired.
 * @param {{graph: Graph, range: import("../lib/range.js").Range, limit?: number, firings: Firing[]}} props
 */
function Week({ graph, range, limit, firings }) {
  const plot = useMemo(
    () => ({ ...plotOf(graph), levels: limit === undefined ? [] : [{ value: limit, color: "--bad" }] }),
    [graph, limit],
  );
  const marks = firings.map(({ fired, end }) => ({
    start: fired,
    end: end || Infinity,
    summary: "Firing",
    color: "--bad",
  }));
  // The page behind keeps its range, so the graph takes no drag.
  return html`<figure inert>
    <figcaption class="muted">${graph.title} of ${graph.subtitle}</figcaption>
    <${Chart} plot=${plot} label="The last week" height=${110} marks=${marks} range=${range} legend=${false} id="threshold" />
  </figure>`;
}

/** @param {number} seconds */
const lengthText = (seconds) =>
  parseLength(formatDuration(seconds)) === seconds ? formatDuration(seconds) : `${seconds} s`;

/**
 * Makes a rule, or with a revision changes one.
 * @param {{start: Partial<Threshold> & {units?: string}, metrics: string[], onClose: () => void}} props start: what the form begins with
 */
export function ThresholdDialog({ start, metrics, onClose }) {
  const { cluster, host, revision } = start;
  const [range] = useState(() => ({ ...presetRange("week", currentTime()), key: `week to ${currentTime()}` }));
  const [fields, setFields] = useState(
    /** @type {Record<string, string>} */ ({
      metric: metrics[0],
      op: start.op ?? ">",
      value: String(start.value ?? ""),
      for: lengthText(start.for ?? 300),
      scope: host ? "host" : cluster ? "cluster" : "grid",
      severity: start.severity ?? "warning",
    }),
  );
  const name =
    fields.name ??
    start.name ??
    `${fields.metric
      .replace(/[^\p{L}\p{N}_.:-]+/gu, " ")
      .trim()
      .slice(0, 90)} ${fields.op === ">" ? "high" : "low"}`;

  let [condition, fault] = [/** @type {Threshold | undefined} */ (undefined), ""];
  try {
    condition = conditionOf(fields, start);
  } catch (error) {
    fault = fields.value
      ? /** @type {Error} */ (error).message
      : "Give a threshold to see when it would have fired in the last week.";
  }
  const { preview, error } = usePreview(condition ? JSON.stringify(condition) : "");
  const example = fields.scope === "host" || !preview?.firings.length ? { cluster, host } : preview.firings[0];
  const params = { c: example.cluster, h: example.host, m: fields.metric, points: 300 };
  const graph = /** @type {Graph | undefined} */ (useHistory(example.host ? "graph" : null, params, { range }).data);
  const units = graph?.units ?? start.units ?? "";

  async function save() {
    const saved = await change(
      "POST",
      "alerts/rules",
      {},
      { ...conditionOf(fields, start), name: name.trim(), severity: fields.severity, revision },
    );
    navigate(href({ page: "alerts", show: "rules", rule: saved.name }));
  }

  /** @param {string} key */
  const bound = (key, event = "onInput") => ({
    name: key,
    value: key === "name" ? name : fields[key],
    [event]: (/** @type {Event} */ typed) => setFields({ ...fields, [key]: valueOf(typed) }),
  });
  /** @param {string} key @param {(string | false | undefined)[][]} options values and labels; one without a label is left out */
  const select = (key, options) =>
    html`<select ...${bound(key, "onChange")}>${options.map(([value, label]) => label && html`<option value=${value}>${label}</option>`)}</select>`;
  const scaled = condition && formatValue(condition.value, units);
  return html`<${EditDialog} title=${revision ? "Edit the rule" : "Alert on this"} action="Save the rule" kind="wide" submit=${save} onClose=${onClose}>
    <div class="pair">
      <${Field} label="When">${select(
        "metric",
        metrics.map((metric) => [metric, metric]),
      )}<//>
      <${Field} label="On">
        ${select("scope", [
          ["host", host],
          ["cluster", cluster && `each host of ${cluster}`],
          ["grid", "each host of the grid"],
        ])}
      <//>
    </div>
    <div class="threshold-condition">
      <${Field} label="Is">${select("op", [
        [">", "above"],
        ["<", "below"],
      ])}<//>
      <${Field} label=${units.trim() ? `Threshold (${units.trim()})` : "Threshold"} hint=${units.trim() && scaled}>
        <input ...${bound("value")} required inputmode="decimal" autocomplete="off" autofocus />
      <//>
      <${Field} label="For"><input ...${bound("for")} required autocomplete="off" /><//>
    </div>
    <div class="threshold-preview">
      ${graph && html`<${Week} graph=${graph} range=${range} limit=${condition?.value} firings=${preview?.firings.filter((one) => fields.scope === "host" || (one.host === example.host && one.cluster === example.cluster)) ?? []} />`}
      <div role="status">
        ${preview ? html`<${Firings} preview=${preview} units=${units} />` : html`<p class=${error ? "error" : "muted"}>${error?.message ?? (fault || "Trying it on the last week…")}</p>`}
      </div>
    </div>
    <div class="pair">
      <${Field} label="Name"><input ...${bound("name")} required autocomplete="off" readonly=${Boolean(revision)} /><//>
      <${Field} label="Severity">${select("severity", [
        ["warning", "Warning"],
        ["critical", "Critical"],
      ])}<//>
    </div>
  <//>`;
}
