import { apiUrl, request } from "./api.js";
import { useState } from "./dom.js";
import { reloadData } from "./use-api.js";

/**
 * Changes something in gmetad, and then fetches what the page shows again.
 * @param {string} method
 * @param {string} path under api/v1
 * @param {import("./query.js").Params} params
 * @param {unknown} [body]
 */
export const change = (method, path, params, body) => request(apiUrl(path, params), { method, body }).then(reloadData);

/** Runs what a user asked for, and keeps whether it is under way and why it failed. */
export function useAction() {
  const [state, setState] = useState({ busy: false, problem: "" });
  /** @param {() => unknown} action */
  async function run(action) {
    setState({ busy: true, problem: "" });
    try {
      await action();
      setState({ busy: false, problem: "" });
    } catch (error) {
      setState({ busy: false, problem: /** @type {Error} */ (error).message });
    }
  }
  return { ...state, run };
}
