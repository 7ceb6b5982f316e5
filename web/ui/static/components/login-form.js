import { html, useEffect, useRef } from "../lib/dom.js";
import { lapsed, logIn } from "../lib/session.js";
import { useAction } from "../lib/use-action.js";
import { Field, onSubmit } from "./controls.js";

/** @param {{reason: string, onDone?: () => void, children?: import("../lib/dom.js").Children}} props children are more buttons */
export function PasswordForm({ reason, onDone, children }) {
  const { busy, problem, run } = useAction();
  const form = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => [...(form.current?.querySelectorAll("input") ?? [])].find(({ value }) => !value)?.focus(), []);
  return html`<form ref=${form} class="form" onSubmit=${onSubmit(({ user, password }) => run(() => logIn({ user, password }).then(onDone)))}>
    <p class="muted">${reason}</p>
    <${Field} label="Name"><input name="user" defaultValue=${lapsed.value} required autocomplete="username" autocapitalize="off" /><//>
    <${Field} label="Password"><input name="password" type="password" required autocomplete="current-password" /><//>
    ${problem && html`<p class="error" role="alert">${problem}</p>`}
    <button class="button primary" disabled=${busy}>Log in</button>
    ${children}
  </form>`;
}
