// A child grid. Its gmetad sends only totals, so its hosts are on its own frontend.
import { Empty, Loaded } from "../../components/feedback.js";
import { Icon } from "../../components/icon.js";
import { Page } from "../../components/page.js";
import { PresentProblems } from "../../components/present-problems.js";
import { entriesOf } from "../../components/problems.js";
import { TotalFigures } from "../../components/totals.js";
import { Reports } from "../../graphs/graph-card.js";
import { html } from "../../lib/dom.js";
import { href, useQuery } from "../../lib/router.js";
import { useTotals } from "../../lib/use-api.js";

/** @import { Grid } from "../../lib/types.js" */

/** @param {{grid: Grid, name: string}} props */
function Child({ grid, name }) {
  const card = grid.grids.find((child) => child.name === name);
  if (!card)
    return html`<${Empty} title="There is no child grid called “${name}”"><a href=${href({})}>Go to the grid</a><//>`;
  return html`<${PresentProblems} entries=${entriesOf(grid.problems.filter((problem) => problem.grid === name))} />
    ${card.reachable && html`<${TotalFigures} totals=${card.totals} fault=${grid.fault} />`}
    <${Reports} names=${grid.reports} scope=${{ c: name }} events=${[]} />
    <${Empty} title="Only totals reach this gmetad">
      ${
        card.url
          ? html`<a class="button" href=${card.url} rel="noreferrer">See its hosts on its own frontend <${Icon} name="external" /></a>`
          : html`Set <code>authority</code> in its gmetad.conf to link to its own frontend from here.`
      }
    <//>`;
}

export default function ChildGridPage() {
  const name = useQuery().get("G") ?? "";
  return html`<${Page} title=${name} trail=${[{ label: "Grid", href: href({}) }]} badge=${html`<span class="tag">Child grid</span>`}>
    <${Loaded} result=${useTotals("grid")} what="the grid">
      ${(/** @type {Grid} */ grid) => html`<${Child} grid=${grid} name=${name} />`}
    <//>
  <//>`;
}
