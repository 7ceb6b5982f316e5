import { html, useLayoutEffect, useRef } from "../lib/dom.js";
import { href } from "../lib/router.js";
import { useSession } from "../lib/session.js";
import { useAction } from "../lib/use-action.js";
import { onSubmit } from "./controls.js";

/** @import { Children } from "../lib/dom.js" */

/**
 * A modal window, open for as long as it is rendered.
 * @param {{label: string, kind?: string, onClose: () => void, children: Children}} props
 */
export function Dialog({ label, kind = "", onClose, children }) {
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const dialog = /** @type {HTMLDialogElement} */ (ref.current);
    dialog.showModal();
    return () => dialog.close();
  }, []);
  const onBackdrop = (/** @type {Event} */ event) => event.target === ref.current && onClose();
  return html`<dialog ref=${ref} class=${kind} aria-label=${label} onCancel=${onClose} onPointerDown=${onBackdrop}>
    ${children}
  </dialog>`;
}

/** Says what stands between this user and making changes. */
export function HowToEdit() {
  const { login } = useSession();
  if (login === "password") {
    return html`<p>Changes need a login. <a href=${href({ page: "login", next: location.search })}>Log in</a></p>`;
  }
  if (login === "proxy") return html`<p>Changes need a login through this site’s proxy.</p>`;
  return html`<p>This site is read-only. To allow changes, set <code>http_htpasswd</code> in gmetad.conf.</p>`;
}

/**
 * A form in a dialog that changes something. It closes on success, and shows why it failed otherwise.
 * @param {object} props
 * @param {string} props.title
 * @param {string} props.action the words on its button
 * @param {(fields: Record<string, string>) => Promise<unknown>} props.submit
 * @param {() => void} props.onClose
 * @param {Children} props.children
 */
export function EditDialog({ title, action, submit, onClose, children }) {
  const allowed = useSession().can_edit;
  const { busy, problem, run } = useAction();
  return html`<${Dialog} label=${title} onClose=${onClose}>
    <form class="form" onSubmit=${onSubmit((fields) => run(() => submit(fields).then(onClose)))}>
      <h2>${title}</h2>
      ${allowed ? children : html`<${HowToEdit} />`}
      ${problem && html`<p class="error" role="alert">${problem}</p>`}
      <div class="tools">
        <button type="button" class="button" onClick=${onClose}>${allowed ? "Cancel" : "Close"}</button>
        ${allowed && html`<button class="button primary" disabled=${busy}>${action}</button>`}
      </div>
    </form>
  <//>`;
}
