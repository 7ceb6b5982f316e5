import { Field, onSubmit } from "../components/controls.js";
import { HowToEdit } from "../components/dialog.js";
import { html, useEffect, useRef } from "../lib/dom.js";
import { href, navigate, route } from "../lib/router.js";
import { logIn, useSession } from "../lib/session.js";
import { useAction } from "../lib/use-action.js";

/** Leaves for the page that asked for the login. Where reading needs one, the address is that page's already. */
function goOn() {
  if (route.value.get("page") !== "login") return;
  const next = route.value.get("next");
  navigate(next?.startsWith("?") ? next : href({}), { replace: true });
}

function PasswordForm() {
  const { can_read: canRead } = useSession();
  const { busy, problem, run } = useAction();
  const first = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => first.current?.focus(), []);
  return html`<form class="form" onSubmit=${onSubmit(({ user, password }) => run(() => logIn({ user, password }).then(goOn)))}>
    <p class="muted">${canRead ? "A login lets you change views and events." : "This site needs a login."}</p>
    <${Field} label="Name"><input ref=${first} name="user" required autocomplete="username" autocapitalize="off" /><//>
    <${Field} label="Password"><input name="password" type="password" required autocomplete="current-password" /><//>
    ${problem && html`<p class="error" role="alert">${problem}</p>`}
    <button class="button primary" disabled=${busy}>Log in</button>
  </form>`;
}

export default function LoginPage() {
  const { user, login, can_read: canRead } = useSession();
  useEffect(() => void (document.title = "Log in · Ganglion"), []);
  let body = html`<${HowToEdit} />`;
  if (user) body = html`<p>You are logged in as <b>${user}</b>. <a href=${href({})}>Go to the grid</a></p>`;
  else if (login === "password") body = html`<${PasswordForm} />`;
  else if (!canRead) body = html`<p>This site needs a login through its proxy. Open it by the proxy’s address.</p>`;
  return html`<div class="card form login"><h1>Log in</h1>${body}</div>`;
}
