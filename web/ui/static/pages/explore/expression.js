// Explore by a PromQL expression, in place of patterns.
import { onSubmit } from "../../components/controls.js";
import { ExpressionField } from "../../components/expression-field.js";
import { Empty } from "../../components/feedback.js";
import { ExpressionGraph } from "../../graphs/expression-graph.js";
import { paramsOf } from "../../graphs/plot.js";
import { html, useState } from "../../lib/dom.js";
import { hrefWith, setQuery, useQuery } from "../../lib/router.js";
import { useApi } from "../../lib/use-api.js";
import { DrawingTools } from "./form.js";
import { SeriesTable } from "./series-table.js";

/** @import { Graph } from "../../lib/types.js" */

const graphParams = ["gtype", "ts", "gs", "show_total", "title", "vl", "x", "n", "warn", "crit"];

const examples = [
  ["the load of each cluster", "sum by (cluster) (ganglia_load_one)"],
  ["the five busiest hosts", "topk(5, ganglia_load_one / ganglia_cpu_num)"],
  ["the hosts that are down", "ganglion_nodes_down"],
];

/** @param {{expr: string, query: string}} props */
function Drawing({ expr, query }) {
  const [graph, setGraph] = useState(/** @type {Graph | null} */ (null));
  // The field shows a fault in its place, so the graph need not repeat it.
  const { data, loading } = useApi("expression", { after: expr }, { once: true });
  if (data?.fault || (loading && !data)) return null;
  return html`<${ExpressionGraph} id="" expr=${expr} params=${paramsOf(query)} href="" height=${320} points=${600} onGraph=${setGraph} />
    ${graph && html`<${SeriesTable} graph=${graph} />`}`;
}

export function ExploreByExpression() {
  const query = useQuery();
  const expr = query.get("expr") ?? "";
  const look = String(new URLSearchParams([...query].filter(([name]) => graphParams.includes(name))));
  /** @param {Record<string, string>} fields */
  const draw = (fields) => setQuery({ input: "expression", expr: fields.expr.trim(), hide: null, only: null });
  const links = examples.map(([words, example]) => html`<a href=${hrefWith({ expr: example })}>${words}</a>`);

  return html`<form class="card explore-form by-expression" onSubmit=${onSubmit(draw)}>
      <${ExpressionField} name="expr" label="Expression" value=${expr} />
      <button class="button primary">Draw</button>
      <${DrawingTools} />
    </form>
    ${
      expr
        ? html`<${Drawing} key=${expr + look} expr=${expr} query=${look} />`
        : html`<${Empty} title="Type an expression in PromQL">
          A metric is “ganglia_” and its name, with the labels cluster and host. Or start from${" "}
          ${links[0]}, ${links[1]} or ${links[2]}.
        <//>`
    }`;
}
