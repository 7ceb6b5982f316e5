import { changesHref } from "../chart/time-surface.js";
import { connection } from "../lib/api.js";
import { isRelative } from "../lib/calendar.js";
import { useNow, useRange, zone } from "../lib/clock.js";
import { html, useState } from "../lib/dom.js";
import { formatDuration, formatSpan } from "../lib/format.js";
import { toQuery } from "../lib/query.js";
import { moveParams, presetParams, presets, readRange, typedParams } from "../lib/range.js";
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
  const query = useQuery();
  const shown = (/** @type {string} */ typed, /** @type {number} */ time) =>
    isRelative(typed) ? typed : exactText(time, zone());
  const [initial] = useState({
    cs: shown(query.get("cs") ?? "", range.start),
    ce: shown(query.get("ce") ?? "now", range.end),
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
    setQuery({ ...typedParams({ cs, ce }, typed), tz });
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
  const rolling = isRelative(query.get("cs") ?? "now") && (query.get("ce") ?? "now") === "now";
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
