// History in sentences. Incidents that follow closely on each other in one cluster are told as one story.
import { cursor } from "../../chart/time-surface.js";
import { StateIcon } from "../../components/state.js";
import { clock, currentTime } from "../../lib/clock.js";
import { html, useEffect, useState } from "../../lib/dom.js";
import { formatDuration, formatTime, plural } from "../../lib/format.js";
import { spanParams } from "../../lib/range.js";
import { href, hrefWith } from "../../lib/router.js";
import { shortName, storiesOf } from "./model.js";

/** @import { Incident } from "./model.js" */

/** The time shown before and after an incident. */
const marginSeconds = 15 * 60;
/** Of a long incident, a link shows the beginning. */
const longestSeconds = 2 * 60 * 60;

/** Keeps "40 s" on one line. @param {string} text */
const keepUnits = (text) => text.replace(/(\d) (s|min|h|d)\b/g, "$1\u00a0$2");

/** The range around some incidents. @param {Incident[]} incidents @param {number} margin */
function around(incidents, margin) {
  const ends = incidents.map(({ start, end }) => (end !== null && end - start < longestSeconds ? end : start));
  return spanParams(incidents[0].start - margin, Math.min(Math.max(...ends) + margin, clock.value));
}

/** @param {{incidents: Incident[], omitted: number, at: number | null}} props */
export function Incidents({ incidents, omitted, at }) {
  useEffect(() => () => cursor.set(null), []);
  return html`<ol class="stories">
      ${storiesOf(incidents).map(
        (story) => html`<li>
          <header>
            <h3 class="truncate">${formatTime(story[0].start)} <span class="muted">${story[0].cluster}</span></h3>
            <a href=${hrefWith({ ...around(story, marginSeconds / 5), at: story[0].start })}>Zoom in</a>
          </header>
          <ol>
            ${story.map((incident) => html`<${Sentence} incident=${incident} at=${at} />`)}
          </ol>
        </li>`,
      )}
    </ol>
    ${omitted > 0 && html`<p class="stories-note muted">${plural(omitted, "earlier incident")} did not fit. Zoom in to read them.</p>`}`;
}

/** @param {{incident: Incident, at: number | null}} props */
function Sentence({ incident, at }) {
  const { kind, start, end, state, text, hosts = [] } = incident;
  const moment = kind === "election" || kind === "reboot";
  return html`<li onPointerEnter=${() => cursor.set(start)} onPointerLeave=${() => cursor.set(null)}>
    <a class="when" href=${hrefWith({ at: start })} aria-current=${start === at ? "time" : undefined} title="Show the grid as it was then">
      ${formatTime(start, { seconds: true }).slice(-8)}
    </a>
    ${moment ? html`<i class="sign ${kind}"></i>` : html`<${StateIcon} state=${kind === "host" ? "down" : state} />`}
    <div>
      <p>${keepUnits(text)} ${end === null && html`<${Ongoing} start=${start} />`}</p>
      ${
        hosts.length > 0 &&
        html`<div class="graphs">
          <span class="muted">Graphs:</span>
          ${hosts.map(({ cluster, host }) => html`<a href=${href({ c: cluster, h: host, ...around([incident], marginSeconds) })}>${shortName(host)}</a>`)}
        </div>`
      }
    </div>
  </li>`;
}

/** How long an incident has lasted so far, to the second. @param {{start: number}} props */
function Ongoing({ start }) {
  const [now, setNow] = useState(currentTime());
  useEffect(() => {
    const timer = setInterval(() => setNow(currentTime()), 1000);
    return () => clearInterval(timer);
  }, []);
  return html`<span class="tag ongoing">${formatDuration(now - start)} so far</span>`;
}
