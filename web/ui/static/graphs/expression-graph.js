import { html } from "../lib/dom.js";
import { href } from "../lib/router.js";
import { GraphCard } from "./graph-card.js";

/**
 * The graph of a PromQL expression, with the menu of any other. Its title opens it in Explore.
 * @param {{expr: string, params?: import("../lib/query.js").Params} & Partial<Parameters<typeof GraphCard>[0]>} props
 *   params: more of /graph's, such as warn and crit for lines at thresholds, and vl for the unit
 */
export function ExpressionGraph({ expr, params, ...card }) {
  const all = { ...params, expr };
  return html`<${GraphCard} params=${all} href=${href({ page: "explore", ...all })} ...${card} />`;
}
