import { HowToEdit } from "../components/dialog.js";
import { PasswordForm } from "../components/login-form.js";
import { html, useEffect } from "../lib/dom.js";
import { href, navigate, route } from "../lib/router.js";
import { useSession } from "../lib/session.js";

/** Leaves for the page that asked for the login. Where reading needs one, the address is that page's already. */
function goOn() {
  if (route.value.get("page") !== "login") return;
  const next = route.value.get("next");
  navigate(next?.startsWith("?") ? next : href({}), { replace: true });
}

export default function LoginPage() {
  const { user, login, can_read: canRead, limited } = useSession();
  useEffect(() => void (document.title = "Log in · Ganglion"), []);
  const gains = `A login lets you change views and events${limited ? ", and see the private clusters that are yours" : ""}.`;
  let body = html`<${HowToEdit} />`;
  if (user) body = html`<p>You are logged in as <b>${user}</b>. <a href=${href({})}>Go to the grid</a></p>`;
  else if (login === "password")
    body = html`<${PasswordForm} reason=${canRead ? gains : "This site needs a login."} onDone=${goOn} />`;
  else if (!canRead) body = html`<p>This site needs a login through its proxy. Open it by the proxy’s address.</p>`;
  return html`<div class="card form login"><h1>Log in</h1>${body}</div>`;
}
