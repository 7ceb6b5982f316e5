import { ApiError, apiUrl, request } from "./api.js";
import { useState } from "./dom.js";
import { logInAgain } from "./session.js";
import { reloadData } from "./use-api.js";

/**
 * Sends a change to gmetad. If the login has ended, it asks for another and then sends the change again.
 * @param {string} method
 * @param {string} path under api/v1
 * @param {import("./query.js").Params} params
 * @param {unknown} [body]
 * @returns {Promise<any>} gmetad's answer
 */
export async function send(method, path, params, body) {
  for (;;) {
    try {
      return await request(apiUrl(path, params), { method, body });
    } catch (error) {
      if (!hasStatus(error, 401) || !(await logInAgain())) throw error;
    }
  }
}

/**
 * Sends a change, and then fetches what the page shows again. It does so after a refusal too, which may be due to
 * someone else's change.
 * @type {typeof send}
 */
export const change = (...args) => send(...args).finally(reloadData);

/**
 * @param {unknown} error
 * @param {number[]} statuses
 */
export const hasStatus = (error, ...statuses) => error instanceof ApiError && statuses.includes(error.status);

/** A fault in what was typed into one field of a form. */
export class FieldError extends Error {
  /**
   * @param {string} parameter the field's name
   * @param {string} message
   */
  constructor(parameter, message) {
    super(message);
    this.parameter = parameter;
  }
}

/**
 * A refusal as a sentence, without the API's name for the field.
 * @param {string} message
 */
function sentence(message) {
  const text = message.replace(/^parameter \S+: /, "").replace(/[^.?!]$/, "$&.");
  return /^(gmetad|\S*[._]\S)/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

/** Runs what a user asked for, and keeps whether it is under way, why it failed and in which field. */
export function useAction() {
  const idle = { busy: false, problem: "", parameter: "" };
  const [state, setState] = useState(idle);
  /** @param {() => unknown} action */
  async function run(action) {
    setState({ ...idle, busy: true });
    try {
      await action();
      setState(idle);
    } catch (error) {
      const { message, parameter = "" } = /** @type {FieldError} */ (error);
      setState({ busy: false, problem: sentence(message), parameter });
    }
  }
  return { ...state, run, dismiss: () => setState(idle) };
}
