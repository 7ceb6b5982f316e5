// Which of a graph's series are hidden. The address holds it, as "hide" or as "only", whichever is shorter.

/** @import { Params } from "../lib/query.js" */

/**
 * @param {string} graph tells the graphs of a page apart; "" for its main one
 * @param {string} word
 */
const paramName = (graph, word) => (graph ? `${word}.${graph}` : word);

/**
 * A graph's selection, as parameters of /graph.
 * @param {URLSearchParams} query
 * @param {string} graph
 */
export const selectionOf = (query, graph) => ({
  hide: query.getAll(paramName(graph, "hide")),
  only: query.getAll(paramName(graph, "only")),
});

/**
 * The labels to hide. A selection that would hide all hides none.
 * @param {{hide: string[], only: string[]}} selection
 * @param {string[]} labels
 */
export function hiddenBy({ hide, only }, labels) {
  const hidden = labels.filter((label) => hide.includes(label) || (only.length > 0 && !only.includes(label)));
  return new Set(hidden.length < labels.length ? hidden : []);
}

/**
 * The changes to the address that hide just these.
 * @param {Set<string>} hidden
 * @param {string[]} labels
 * @param {string} graph
 * @returns {Params}
 */
export function selectionParams(hidden, labels, graph) {
  const shown = labels.filter((label) => !hidden.has(label));
  const fewShown = shown.length < hidden.size;
  return { [paramName(graph, "hide")]: fewShown ? [] : [...hidden], [paramName(graph, "only")]: fewShown ? shown : [] };
}
