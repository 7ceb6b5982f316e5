// Who is using the page, and what they may do.
import { apiUrl, connection, request } from "./api.js";
import { Store, useStore } from "./store.js";
import { reloadData } from "./use-api.js";

/** @import { Session } from "./types.js" */

const session = new Store(
  /** @type {Session} */ ({ user: "", can_read: true, can_edit: false, login: "none", banner: "" }),
);

export const useSession = () => useStore(session);

/** @param {{method?: string, body?: unknown}} [options] */
async function askSession(options) {
  const answer = /** @type {Session} */ (await request(apiUrl("session"), options));
  session.set(answer);
  connection.set(answer.can_read ? "ok" : "login");
}

/** Reads the session now, and again whenever gmetad has been away, since it may have restarted. */
export function startSession() {
  // The shell shows a failure to connect, and the next success comes back here.
  const read = () => askSession().catch(() => {});
  connection.subscribe((state) => state === "lost" || read());
  read();
}

/** @param {{user: string, password: string}} credentials */
export const logIn = (credentials) => askSession({ method: "POST", body: credentials }).then(reloadData);

export const logOut = () => askSession({ method: "DELETE" }).then(reloadData);
