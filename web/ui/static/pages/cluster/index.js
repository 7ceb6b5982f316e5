import { Empty, Loaded } from "../../components/feedback.js";
import { Page } from "../../components/page.js";
import { PresentProblems } from "../../components/present-problems.js";
import { entriesOf, useAlerts, useHealthProblems } from "../../components/problems.js";
import { TotalFigures } from "../../components/totals.js";
import { Reports } from "../../graphs/graph-card.js";
import { useEvents } from "../../graphs/use-events.js";
import { useRange } from "../../lib/clock.js";
import { html } from "../../lib/dom.js";
import { href, useQuery } from "../../lib/router.js";
import { useHistory, useTotals } from "../../lib/use-api.js";
import { HostSection } from "./host-section.js";

/** @import { Cluster } from "../../lib/types.js" */

const usualMetric = "load_one";

export default function ClusterPage() {
  const query = useQuery();
  const c = query.get("c") ?? "";
  const chosen = query.get("m") ?? usualMetric;
  const report = chosen.endsWith("_report") ? chosen : undefined;
  const m = report ? usualMetric : chosen;
  const result = useTotals("cluster", { c, m });
  const presence = query.get("overview") === "stacked" ? "1" : undefined;
  const history = useHistory("matrix", { c, m, presence }, { keep: true });
  const { past } = useRange();
  const health = useHealthProblems(c);
  const alerts = useAlerts(c);
  const events = useEvents({ c });

  return html`<${Page} title=${c} trail=${[{ label: "Grid", href: href({}) }]}>
    <${Loaded} result=${result} what="the cluster">
      ${(/** @type {Cluster} */ cluster) =>
        html`<${PresentProblems} cluster=${c} entries=${entriesOf(cluster.problems, health, alerts)} />
          ${(cluster.reachable || past) && html`<${TotalFigures} totals=${cluster.totals} heard=${cluster.reachable} fault=${cluster.fault} />`}
          <${Reports} names=${cluster.reports} scope=${{ c }} events=${events} />
          ${
            cluster.hosts.name.length > 0
              ? html`<${HostSection} cluster=${cluster} history=${history} report=${report} />`
              : html`<${Empty} title="No hosts yet">This cluster’s gmond answers, but has heard from no host.<//>`
          }`}
    <//>
  <//>`;
}
