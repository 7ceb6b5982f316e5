// Requests to gmetad's API.
import { syncClock } from "./clock.js";
import { toQuery } from "./query.js";
import { Store } from "./store.js";

/** @import { Params } from "./query.js" */

/** A request that has no answer by then is given up, so that the next refresh can try again. */
const timeoutSeconds = 60;

/** A refusal by gmetad, or with status 0 a failure to reach it. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {string} [parameter] the one at fault
   */
  constructor(status, message, parameter = "") {
    super(message);
    this.status = status;
    this.parameter = parameter;
  }
}

/** Whether gmetad answered the last request, and whether it wants a login first. */
export const connection = new Store(/** @type {"ok" | "lost" | "login"} */ ("ok"));

/**
 * @param {string} path under api/v1
 * @param {Params} [params]
 */
export const apiUrl = (path, params = {}) => `api/v1/${path}?${toQuery(params)}`;

/** @param {Response} response */
async function refusal(response) {
  const body = await response.json().catch(() => null);
  if (body?.error) return new ApiError(response.status, body.error, body.parameter);
  // Only a proxy in front of gmetad answers in any other form.
  if (response.status >= 502) connection.set("lost");
  return new ApiError(response.status, `The server answered with status ${response.status}.`);
}

/**
 * Makes a request and returns its JSON. It rejects only with an ApiError.
 * @param {string} url
 * @param {{method?: string, body?: unknown, signal?: AbortSignal}} [options]
 * @returns {Promise<any>}
 */
export async function request(url, { method, body, signal } = {}) {
  const timeout = AbortSignal.timeout(timeoutSeconds * 1000);
  try {
    const response = await fetch(url, {
      method,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      ...(body !== undefined && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }),
    });
    syncClock(Date.parse(response.headers.get("Date") ?? "") / 1000);
    if (response.status === 401 && !method) connection.set("login");
    if (!response.ok) throw await refusal(response);
    const answer = response.status === 204 ? null : await response.json();
    if (connection.value === "lost") connection.set("ok");
    return answer;
  } catch (error) {
    if (error instanceof ApiError) throw error;
    if (!signal?.aborted) connection.set("lost");
    throw new ApiError(0, "gmetad did not answer. Check that it is running and that you can reach it.");
  }
}
