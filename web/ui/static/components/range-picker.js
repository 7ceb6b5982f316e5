import { changesHref } from "../chart/time-surface.js";
import { connection } from "../lib/api.js";
import { useNow, useRange, zone } from "../lib/clock.js";
import { html, useState } from "../lib/dom.js";
import { formatDuration, formatSpan } from "../lib/format.js";
import { toQuery } from "../lib/query.js";
import { moveParams, presetParams, presets, readRange } from "../lib/range.js";
import { setQuery, useQuery } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { exactText } from "../lib/time-text.js";
import { Field, Segmented, onSubmit } from "./controls.js";
import { Icon, IconButton } from "./icon.js";
import { Popover } from "./popover.js";

const presetOptions = presets.map(({ name, short, label }) => ({ value: name, label: short, title: label }));

/** @param {{onDone: () => void}} props */
function CustomRange({ onDone }) {
  const now = useNow();
  const range = useRange();
  const [initial] = useState({
    cs: exactText(range.start, zone()),
    ce: range.live ? "now" : exactText(range.end, zone()),
  });
  const [problem, setProblem] = useState("");
  const zones = new Set(["UTC", zone() || "UTC", ...Intl.supportedValuesOf("timeZone")]);

  const apply = onSubmit(({ cs, ce, tz }) => {
    if (cs === initial.cs && ce === initial.ce) {
      setQuery({ tz });
      return onDone();
    }
    const typed = readRange(toQuery({ cs, ce }), now, tz);
    if (typed.problem) return setProblem(typed.problem);
    // A date goes into the URL as Unix seconds, so that the link means the same in every time zone.
    const portable = (/** @type {string} */ text, /** @type {number} */ time) =>
      /\d[-/]\d/.test(text) ? time : text.trim();
    setQuery({ r: null, jr: null, cs: portable(cs, typed.start), ce: portable(ce, typed.end), tz });
    onDone();
  });

  return html`<form class="form range-form" onSubmit=${apply}>
    <${Field} label="From"><input name="cs" required defaultValue=${initial.cs} /><//>
    <${Field} label="To" hint="A date and time, “now”, or a distance such as “-2 days”">
      <input name="ce" defaultValue=${initial.ce} />
    <//>
    <${Field} label="Time zone">
      <select name="tz">
        <option value="">This browser’s</option>
        ${[...zones].map((name) => html`<option value=${name} defaultSelected=${name === zone()}>${name}</option>`)}
      </select>
    <//>
    ${problem && html`<p class="error" role="alert">${problem}</p>`}
    <button class="button primary">Apply</button>
  </form>`;
}

/** Chooses the page's time range, and says whether it is following the clock. */
export function RangePicker() {
  const query = useQuery();
  const now = useNow();
  const range = useRange();
  const connected = useStore(connection) === "ok";
  const move = (/** @type {{shift?: number, scale?: number}} */ change) => () =>
    setQuery(moveParams(range, change, now));
  const rolling = range.live && query.get("cs")?.startsWith("-") && range.end <= now && !query.has("ce");
  const custom = rolling ? `Last ${formatDuration(range.end - range.start)}` : formatSpan(range.start, range.end);
  const button = html`<${Icon} name="calendar" />${!range.preset && custom}${zone() && html`<span class="muted">${zone()}</span>`}`;

  return html`<div class="range-picker" role="group" aria-label="Time range">
    ${
      !range.preset &&
      query.get("page") !== "changes" &&
      html`<a class="button accent" href=${changesHref(range.start, range.end)}><${Icon} name="change" />What changed?</a>`
    }
    ${range.live && connected && html`<span class="live" title="Updates by itself">Live</span>`}
    <${Segmented}
      label="Presets"
      options=${presetOptions}
      value=${range.preset}
      onChange=${(/** @type {string} */ name) => setQuery(presetParams(name))}
    />
    <${Popover} button=${button} label=${range.preset ? "Custom range" : `Custom range: ${custom}`} buttonClass="custom-range">
      ${(/** @type {() => void} */ close) => html`<${CustomRange} onDone=${close} />`}
    <//>
    <div class="range-steps">
      <${IconButton} icon="left" label="Earlier" onClick=${move({ shift: -0.5 })} />
      <${IconButton} icon="zoomOut" label="Zoom out" onClick=${move({ scale: 2 })} />
      <${IconButton} icon="right" label="Later" disabled=${range.end >= now - 60} onClick=${move({ shift: 0.5 })} />
    </div>
  </div>`;
}
