// Every rule, with the graph of what it watches.
import { EditDialog } from "../../components/dialog.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { FilterField } from "../../components/filter-field.js";
import { Icon } from "../../components/icon.js";
import { Section } from "../../components/page.js";
import { State } from "../../components/state.js";
import { ExpressionGraph } from "../../graphs/expression-graph.js";
import { ThresholdDialog } from "../../graphs/threshold-dialog.js";
import { html, useEffect, useRef, useState } from "../../lib/dom.js";
import { formatCount, formatDuration, plural } from "../../lib/format.js";
import { readPattern } from "../../lib/pattern.js";
import { setQuery, useQuery } from "../../lib/router.js";
import { useSession } from "../../lib/session.js";
import { change } from "../../lib/use-action.js";
import { useApi } from "../../lib/use-api.js";
import { nameInWords, severityOf, splitCondition } from "./model.js";

/** @import { Rule } from "./model.js" */

/** A rule may watch every host, of which only those nearest its limit are drawn. */
const mostSeries = 10;

const origins = [
  { origin: "saved", title: "Saved from graphs" },
  { origin: "file", title: "From rule files" },
  { origin: "built-in", title: "Built in" },
];

/** @param {{rule: Rule}} props */
function Standing({ rule: { off, error, record, firing, pending, labels } }) {
  if (off) return html`<span class="muted">Off</span>`;
  if (error) return html`<${State} state="unknown">Failing<//>`;
  if (record) return html`<span class="muted">Records</span>`;
  if (firing) return html`<${State} state=${severityOf(labels?.severity)}>${formatCount(firing)} firing<//>`;
  if (pending) return html`<${State} state="pending">${formatCount(pending)} pending<//>`;
  return html`<${State} state="ok">Quiet<//>`;
}

/** @param {{rule: Rule}} props */
function RuleGraph({ rule }) {
  const { watched, limit, below } = splitCondition(rule.expr);
  const params = { [severityOf(rule.labels?.severity) === "critical" ? "crit" : "warn"]: limit };
  const subtitle =
    limit === undefined
      ? !rule.record && "only while its condition holds"
      : `the ${below ? "lowest" : "highest"} ${mostSeries} of ${watched}`;
  const expr = `${below ? "bottomk" : "topk"}(${mostSeries}, ${watched}\n)`;
  return html`<${ExpressionGraph} expr=${expr} params=${params} id="rule" title="What it watches" subtitle=${subtitle} height=${150} />`;
}

/** @param {{rule: Rule}} props */
function Details({ rule }) {
  const { name, expr, error, threshold, annotations } = rule;
  const [editing, setEditing] = useState("");
  const { can_edit: canEdit } = useSession();
  const close = () => setEditing("");
  const remove = () => change("DELETE", `alerts/rules/${encodeURIComponent(name)}`, { revision: threshold?.revision });
  const facts = {
    Name: html`<code>${name}</code>`,
    [rule.record ? "Records" : "Fires when"]: expr
      ? html`<code class="expression">${expr.trim()}</code>`
      : "gmetad’s own judgement calls for it",
    For: rule.for > 0 && formatDuration(rule.for),
    // A template means nothing until an alert fills it in.
    "Look at": !annotations?.advice?.includes("{{") && annotations?.advice,
    File: rule.file,
  };
  return html`<div class="alert-details">
    <div>
      ${error && html`<${Notice} state="unknown">${error}<//>`}
      <dl>${Object.entries(facts).map(([label, fact]) => (fact ? html`<dt>${label}</dt><dd>${fact}</dd>` : null))}</dl>
      ${
        threshold &&
        canEdit &&
        html`<p class="rule-actions">
          <button type="button" class="button" onClick=${() => setEditing("edit")}>Edit</button>
          <button type="button" class="button" onClick=${() => setEditing("delete")}>Delete</button>
        </p>`
      }
    </div>
    ${expr && html`<${RuleGraph} rule=${rule} />`}
    ${editing === "edit" && threshold && html`<${ThresholdDialog} start=${threshold} metrics=${[threshold.metric]} onClose=${close} />`}
    ${
      editing === "delete" &&
      html`<${EditDialog} title="Delete this rule?" action="Delete" submit=${remove} onClose=${close}>
        <p>“${name}” stops watching, and its alerts end.</p>
      <//>`
    }
  </div>`;
}

/** @param {{rule: Rule, open: boolean}} props */
function Row({ rule, open }) {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => void (open && ref.current?.scrollIntoView({ block: "nearest" })), []);
  const severity = rule.labels?.severity;
  return html`<li ref=${ref}>
    <${Standing} rule=${rule} />
    <div class="alert-text">
      <button type="button" aria-expanded=${open} onClick=${() => setQuery({ rule: !open && rule.name }, { replace: true })}>
        <${Icon} name=${open ? "down" : "right"} /><b>${nameInWords(rule.name)}</b>
      </button>
      ${!open && html`<span class="muted truncate">${rule.expr}</span>`}
    </div>
    <span class="since">${[severity, rule.for > 0 && `after ${formatDuration(rule.for)}`].filter(Boolean).join(" · ")}</span>
    ${open && html`<${Details} rule=${rule} />`}
  </li>`;
}

export function Rules() {
  const query = useQuery();
  const pattern = readPattern(query.get("filter") ?? "");

  /** @param {{rules: Rule[]}} answer */
  function lists({ rules }) {
    const shown = rules.filter(({ name, expr }) => !pattern || pattern.test(`${name} ${nameInWords(name)} ${expr}`));
    const byOrigin = Map.groupBy(shown, ({ origin }) => origin);
    return html`<div class="alert-views">
        <p class="muted">To add a rule, choose “Alert on this” in a graph’s menu, or name a rule file in <code>alert_rules</code>.</p>
        <div class="tools"><${FilterField} param="filter" label="Filter rules" /></div>
      </div>
      ${shown.length === 0 && html`<${Empty} title="No rule matches" />`}
      ${origins.map(({ origin, title }) => {
        const own = byOrigin.get(origin);
        return (
          own &&
          html`<${Section} key=${origin} title=${title} note=${plural(own.length, "rule")}>
            <ul class="alert-list past card flush" aria-label=${title}>
              ${own.map((rule) => html`<${Row} rule=${rule} open=${rule.name === query.get("rule")} />`)}
            </ul>
          <//>`
        );
      })}`;
  }
  return html`<${Loaded} result=${useApi("alerts/rules")} what="the rules">${lists}<//>`;
}
