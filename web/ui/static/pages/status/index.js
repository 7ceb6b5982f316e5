// What gmetad and the gmonds report about themselves.
import { BrokenFiles } from "../../components/broken-files.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { Page, Section } from "../../components/page.js";
import { Since } from "../../components/state.js";
import { html } from "../../lib/dom.js";
import { formatTime } from "../../lib/format.js";
import { useApi } from "../../lib/use-api.js";
import { AgentTable, SourceTable, StatList } from "./tables.js";

/** @import { Status } from "../../lib/types.js" */

/** @param {Status} status */
function report({ version, started, ready, troubles, broken, sources, stats, agents }) {
  const reporting = agents.filter(({ metrics }) => metrics.length > 0);

  return html`${troubles.map(
    ({ part, message, since }) =>
      html`<${Notice} state="down"><b>Trouble with ${part}.</b> ${message} <${Since} time=${since} /><//>`,
  )}
    <${BrokenFiles} files=${broken} />
    ${
      troubles.length === 0 &&
      html`<${Notice} state=${ready ? "ok" : "unknown"}><b>gmetad is ${ready ? "working" : "still starting"}.</b> Version ${version}, started ${formatTime(started)}.<//>`
    }
    <${Section} title="Data sources"><${SourceTable} sources=${sources} /><//>
    <${Section} title="gmetad now"><${StatList} stats=${stats.filter(({ counter }) => !counter)} /><//>
    <${Section} title="gmetad since it started" note="at ${formatTime(started)}"><${StatList} stats=${stats.filter(({ counter }) => counter)} /><//>
    <${Section} title="Agents" note="What each cluster’s gmonds received and dropped">
      ${
        reporting.length > 0
          ? html`<${AgentTable} agents=${reporting} />`
          : html`<div class="card">
            <${Empty} title="No gmond reports on itself">
              Load <code>gstatus_module</code> in gmond.conf and collect its <code>gmond_</code> metrics, as the default file does.
            <//>
          </div>`
      }
    <//>`;
}

export default function StatusPage() {
  return html`<${Page} title="Status" timed=${false}><${Loaded} result=${useApi("status")} what="the status">${report}<//><//>`;
}
