// What gmetad and the gmonds report about themselves.
import { BrokenFiles } from "../../components/broken-files.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { Page, Section } from "../../components/page.js";
import { Since } from "../../components/state.js";
import { html } from "../../lib/dom.js";
import { formatTime } from "../../lib/format.js";
import { useApi } from "../../lib/use-api.js";
import { DiskSection } from "./disk.js";
import { AgentTable, SourceTable, StatList } from "./tables.js";

/** @import { Status } from "../../lib/types.js" */

/** @param {Status} status @returns {[state: string, words: string]} */
function headline({ ready, sources }) {
  // A source that has yet to be polled has no error.
  const lost = sources.filter(({ reachable, error }) => !reachable && error).length;
  if (!ready) return ["unknown", "gmetad is still starting."];
  if (lost === 0) return ["ok", "gmetad is working."];
  if (lost === sources.length) return ["down", "No data source answers, so gmetad sees nothing."];
  return [
    "warning",
    `gmetad is working, but ${lost} of its ${sources.length} data sources ${lost === 1 ? "does" : "do"} not answer.`,
  ];
}

/** @param {Status} status */
function report(status) {
  const { version, started, troubles, broken, sources, stats, agents } = status;
  const [state, words] = headline(status);
  const reporting = agents.filter(({ metrics }) => metrics.length > 0);

  return html`${troubles.map(
    ({ part, message, since }) =>
      html`<${Notice} state="down"><b>Trouble with ${part}.</b> ${message} <${Since} time=${since} /><//>`,
  )}
    <${BrokenFiles} files=${broken} />
    ${
      troubles.length === 0 &&
      html`<${Notice} state=${state}><b>${words}</b> Version ${version}, started ${formatTime(started)}.<//>`
    }
    <${Section} title="Data sources"><${SourceTable} sources=${sources} /><//>
    ${status.disk && html`<${DiskSection} use=${status.disk} now=${status.time} />`}
    <${Section} title="gmetad now"><${StatList} stats=${stats.filter(({ counter }) => !counter)} /><//>
    <${Section} title="gmetad since it started" note="at ${formatTime(started)}"><${StatList} stats=${stats.filter(({ counter }) => counter)} /><//>
    <${Section} title="Agents" note="What each cluster’s gmonds received and dropped">
      ${
        reporting.length > 0
          ? html`<${AgentTable} agents=${reporting} />`
          : html`<div class="card">
            <${NoAgents} heard=${sources.some(({ reachable }) => reachable)} />
          </div>`
      }
    <//>`;
}

/** @param {{heard: boolean}} props */
function NoAgents({ heard }) {
  if (!heard) return html`<${Empty} title="No gmond is heard">Their figures appear once a data source answers.<//>`;
  return html`<${Empty} title="No gmond reports on itself">
    Load <code>gstatus_module</code> in gmond.conf and collect its <code>gmond_</code> metrics, as the default file does.
  <//>`;
}

export default function StatusPage() {
  return html`<${Page} title="Status" timed=${false}><${Loaded} result=${useApi("status")} what="the status">${report}<//><//>`;
}
