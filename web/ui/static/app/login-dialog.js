import { Dialog } from "../components/dialog.js";
import { PasswordForm } from "../components/login-form.js";
import { html } from "../lib/dom.js";
import { awaitingLogin, lapsed, useSession } from "../lib/session.js";
import { useStore } from "../lib/store.js";

/** Asks over the page for a login that has ended, once that stops the user from reading or from making a change. */
export function LoginDialog() {
  const { login, can_read: canRead } = useSession();
  const waiting = useStore(awaitingLogin);
  const ended = useStore(lapsed);
  if (!waiting && (canRead || !ended)) return null;
  const giveUp = () => canRead && waiting?.settle(false);
  const cancel = canRead && html`<button type="button" class="button" onClick=${giveUp}>Not now</button>`;
  return html`<${Dialog} label="Log in again" onClose=${giveUp}>
    <div class="form">
      <h2>Log in again</h2>
      ${
        login === "password"
          ? html`<${PasswordForm} reason="Your login has ended. The page, and anything that you typed, is kept.">${cancel}<//>`
          : html`<p>Your login has ended. Open this site in another tab and log in there; this page then carries on.</p>${cancel}`
      }
    </div>
  <//>`;
}
