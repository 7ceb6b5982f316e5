// What is shown in place of data: nothing yet, nothing at all, or a failure.
import { html } from "../lib/dom.js";
import { reloadData } from "../lib/use-api.js";
import { StateIcon, toneOf } from "./state.js";

/** @import { Children } from "../lib/dom.js" */
/** @import { ApiError } from "../lib/api.js" */

/**
 * Says that there is nothing to show, and in its children what to do about it.
 * @param {{title: string, children?: Children}} props
 */
export function Empty({ title, children }) {
  return html`<div class="empty"><b>${title}</b>${children && html`<p>${children}</p>`}</div>`;
}

/**
 * A line that needs attention.
 * @param {{state?: string, children: Children}} props
 */
export function Notice({ state = "warning", children }) {
  return html`<div class="notice ${toneOf(state)}" role="status"><${StateIcon} state=${state} /><p>${children}</p></div>`;
}

/** @param {{what: string}} props */
export function Loading({ what }) {
  return html`<div class="empty loading" aria-busy="true">Loading ${what}…</div>`;
}

/** @param {{what: string, error: ApiError}} props */
export function Failure({ what, error }) {
  const mayPass = error.status === 0 || error.status >= 500;
  return html`<div class="empty failure" role="alert">
    <b>Could not load ${what}</b>
    <p>${error.message}</p>
    ${mayPass && html`<button type="button" class="button" onClick=${reloadData}>Try again</button>`}
  </div>`;
}

/**
 * Calls its child with the data once there are some, and until then says why not.
 * @template T
 * @param {{result: import("../lib/use-api.js").Result<T>, what: string, children: (data: T) => Children}} props
 */
export function Loaded({ result: { data, error }, what, children }) {
  if (data === undefined)
    return error ? html`<${Failure} what=${what} error=${error} />` : html`<${Loading} what=${what} />`;
  // The shell already says so when gmetad cannot be reached at all.
  const outdated = error?.status && html`<${Notice}>Could not refresh ${what}, so this is older: ${error.message}<//>`;
  return [outdated || null, children(data)];
}
