import { Field, Segmented, onSubmit, valueOf } from "../../components/controls.js";
import { html, useLayoutEffect, useState } from "../../lib/dom.js";
import { formatCount, plural } from "../../lib/format.js";
import { readAsWords } from "../../lib/hosts.js";
import { displayName } from "../../lib/labels.js";
import { exactly } from "../../lib/pattern.js";
import { hrefWith, setQuery, useQuery } from "../../lib/router.js";
import { useApi } from "../../lib/use-api.js";
import { useDebounced } from "../../lib/use-debounced.js";
import { splits } from "./split.js";

/** @import { Children } from "../../lib/dom.js" */
/** @import { Match } from "../../lib/types.js" */

const styles = [
  { value: "line", label: "Lines" },
  { value: "stack", label: "Stack" },
  { value: "percent", label: "Percent" },
];
const namedMatches = 5;

/** @param {{param: string, on: string, label: string}} props */
function Toggle({ param, on, label }) {
  const checked = useQuery().get(param) === on;
  return html`<label class="inline-field">
    <input type="checkbox" checked=${checked} onChange=${() => setQuery({ [param]: !checked && on })} />${label}
  </label>`;
}

/**
 * How to draw what a form asks for.
 * @param {{split?: Children, children?: Children}} props
 */
export function DrawingTools({ split, children }) {
  const style = useQuery().get("gtype") ?? "line";
  return html`<div class="tools">
    <${Segmented} label="Style" options=${styles} value=${style} onChange=${(/** @type {string} */ gtype) => setQuery({ gtype })} />
    ${split}
    <${Toggle} param="ts" on="1" label="Previous period" />
    <${Toggle} param="show_total" on="1" label="Total" />
    <${Toggle} param="gs" on="log" label="Log axis" />
    ${children}
  </div>`;
}

/** @param {{count: number, noun: string, children: unknown[]}} props */
function Matches({ count, noun, children }) {
  return html`<p class="matches">
    <b>${plural(count, noun)}</b>${children}${count > namedMatches && html`<span>and ${formatCount(count - namedMatches)} more</span>`}
  </p>`;
}

/** The two patterns, with what they match as they are typed, and how to draw the result. */
export function ExploreForm() {
  const query = useQuery();
  const [hreg, mreg] = ["hreg", "mreg"].map((name) => query.getAll(name).join("|"));
  const [hosts, setHosts] = useState(hreg);
  const [metrics, setMetrics] = useState(mreg);
  useLayoutEffect(() => {
    setHosts(hreg);
    setMetrics(mreg);
  }, [hreg, mreg]);
  const c = query.get("c");
  const preview = useApi(
    "match",
    { c, hreg: useDebounced(hosts, 250), mreg: useDebounced(metrics, 250) },
    { keep: true, once: true },
  );
  const match = /** @type {Match | undefined} */ (preview.data);

  /** @param {string} name @param {string} value @param {(text: string) => void} set @param {string} example */
  const pattern = (name, value, set, example) =>
    html`<input
      name=${name}
      value=${value}
      placeholder=${example}
      autocomplete="off"
      autocapitalize="off"
      spellcheck=${false}
      onInput=${(/** @type {Event} */ event) => set(valueOf(event))}
    />`;

  return html`<form class="card explore-form" onSubmit=${onSubmit((fields) => setQuery({ ...fields, hide: null, only: null }))}>
    <div>
      <${Field} label="Hosts matching">${pattern("hreg", hosts, setHosts, "All hosts, or such as n[01-16] or ^web")}<//>
      ${
        match &&
        html`<${Matches} count=${match.host_count} noun="host">
        ${match.hosts_read_as && html`<i>${readAsWords(match.hosts_read_as)}</i>`}
        ${match.hosts.slice(0, namedMatches).map(({ host }) => html`<span>${host}</span>`)}
      <//>`
      }
    </div>
    <div>
      <${Field} label="Metrics matching">${pattern("mreg", metrics, setMetrics, "Such as ^bytes_(in|out)$")}<//>
      ${
        match &&
        html`<${Matches} count=${match.metric_count} noun="metric">
        ${match.metrics.slice(0, namedMatches).map((name) => html`<a href=${hrefWith({ hreg: hosts, mreg: exactly(name) })}>${displayName(name)}</a>`)}
      <//>`
      }
    </div>
    <button class="button primary">Draw</button>
    ${preview.error && html`<p class="error" role="alert">${preview.error.message}</p>`}
    <${DrawingTools} split=${html`<${Segmented} label="Graphs" options=${splits} value=${query.get("split") ?? ""} onChange=${(/** @type {string} */ split) => setQuery({ split })} />`}>
      ${c && html`<a class="button" href=${hrefWith({ c: null })}>Only in ${c}: show all clusters</a>`}
    <//>
  </form>`;
}
