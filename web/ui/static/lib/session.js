// Who is using the page, and what they may do.
import { apiUrl, connection, request } from "./api.js";
import { clock } from "./clock.js";
import { Store, useStore } from "./store.js";
import { reloadData } from "./use-api.js";

/** @import { Session } from "./types.js" */

const session = new Store(
  /** @type {Session} */ ({ user: "", can_read: true, can_edit: false, limited: false, login: "none", banner: "" }),
);

export const useSession = () => useStore(session);

/** The user whose login ended by itself while the page was open, or "". */
export const lapsed = new Store("");

/** Counts logouts. The page starts afresh at each, so that nothing private stays on the screen. */
export const logouts = new Store(0);

/** Set while a change waits for a login. It is told whether there was one. */
export const awaitingLogin = new Store(/** @type {{settle: (loggedIn: boolean) => void} | null} */ (null));

/** Counts the starts and ends of logins and logouts, which outdate a reading that is under way. */
let changes = 0;
let known = false;

/** @param {Session} answer */
function accept({ user, can_read, can_edit, limited, login, banner }) {
  const [before, next] = [session.value, { user, can_read, can_edit, limited, login, banner }];
  if (user || before.user) lapsed.set(user ? "" : before.user);
  if (JSON.stringify(next) !== JSON.stringify(before)) session.set(next);
  connection.set(can_read ? "ok" : "login");
  if (known && user !== before.user) reloadData();
  known = true;
  if (user) awaitingLogin.value?.settle(true);
}

/** The shell shows a failure to connect, and the next refresh comes back here. */
async function readSession() {
  const before = changes;
  const answer = await request(apiUrl("session")).catch(() => null);
  if (answer && changes === before) accept(answer);
}

/** @param {string} method @param {unknown} [body] */
async function changeSession(method, body) {
  changes++;
  accept(await request(apiUrl("session"), { method, body }).finally(() => changes++));
}

/** Reads the session now and at every refresh: a login may end, or begin in another tab, with nobody at the screen. */
export function startSession() {
  connection.subscribe((state) => state === "lost" || readSession());
  clock.subscribe(readSession);
  readSession();
}

/** @param {{user: string, password: string}} credentials */
export const logIn = (credentials) => changeSession("POST", credentials);

export async function logOut() {
  await changeSession("DELETE");
  lapsed.set("");
  logouts.set(logouts.value + 1);
}

/**
 * Asks for a login over the page, which stays as it is.
 * @returns {Promise<boolean>} false if the user gave up
 */
export async function logInAgain() {
  await readSession();
  awaitingLogin.value?.settle(false);
  return new Promise((resolve) =>
    awaitingLogin.set({
      settle(loggedIn) {
        awaitingLogin.set(null);
        resolve(loggedIn);
      },
    }),
  );
}
