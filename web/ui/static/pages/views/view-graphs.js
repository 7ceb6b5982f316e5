import { extentOf, layersOf } from "../../chart/layers.js";
import { GraphCard } from "../../graphs/graph-card.js";
import { paramsOf, plotOf } from "../../graphs/plot.js";

import { html, useState } from "../../lib/dom.js";
import { href } from "../../lib/router.js";

/** @import { Graph, View } from "../../lib/types.js" */

/**
 * @param {object} props
 * @param {View["graphs"]} props.graphs
 * @param {boolean} props.commonAxis
 * @param {number} props.height
 * @param {(item: number) => import("../../graphs/graph-menu.js").MenuAction[]} [props.actionsOf]
 */
export function ViewGraphs({ graphs, commonAxis, height, actionsOf }) {
  const [tops, setTops] = useState(/** @type {Record<string, number>} */ ({}));
  const top = Math.max(0, ...graphs.map(({ query }) => tops[query] ?? 0));

  // A card keeps its graph, and so its menu, when it moves.
  const keyOf = (/** @type {number} */ i) =>
    `${graphs.slice(0, i).filter(({ query }) => query === graphs[i].query).length} ${graphs[i].query}`;

  return graphs.map(({ item, title, query, error }, i) => {
    const actions = actionsOf?.(item);
    if (error) {
      const remove = actions?.at(-1);
      return html`<article class="card empty">
        <b>${title || `Item ${item + 1}`}</b>
        <p>${error}</p>
        ${remove && html`<button type="button" class="button" onClick=${remove.run}>${remove.label}</button>`}
      </article>`;
    }
    /** @param {Graph} graph */
    function noteTop(graph) {
      const { high } = extentOf(layersOf(plotOf(graph).series).map(({ heights }) => heights));
      setTops((old) => ({ ...old, [query]: high }));
    }
    const params = paramsOf(query);
    return html`<${GraphCard}
      key=${keyOf(i)}
      params=${params}
      href=${href({ page: "periods", ...params })}
      subtitle=${!params.hreg && !params.expr}
      height=${height}
      points=${400}
      max=${(commonAxis && top) || undefined}
      actions=${actions}
      onGraph=${commonAxis ? noteTop : undefined}
    />`;
  });
}
