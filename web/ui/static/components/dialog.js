import { html, useLayoutEffect, useRef, useState } from "../lib/dom.js";
import { holdAddress, href } from "../lib/router.js";
import { useSession } from "../lib/session.js";
import { useAction } from "../lib/use-action.js";
import { onSubmit } from "./controls.js";

/** @import { Children } from "../lib/dom.js" */

/**
 * A modal window, open for as long as it is rendered. Escape and a press outside it only call onClose.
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
  /** @param {Event} event */
  function onCancel(event) {
    event.preventDefault();
    onClose();
  }
  // A browser closes it at a second Escape, whatever the page says.
  const reopen = () => ref.current?.isConnected && !ref.current.open && ref.current.showModal();
  return html`<dialog ref=${ref} class=${kind} aria-label=${label} onCancel=${onCancel} onClose=${reopen} onPointerDown=${onBackdrop}>
    ${children}
  </dialog>`;
}

/** Says what stands between this user and making changes. */
export function HowToEdit() {
  const { login, user } = useSession();
  if (user)
    return html`<p>${user} may only read. <code>http_editors</code> in gmetad.conf names who may make changes.</p>`;
  if (login === "password") {
    return html`<p>Changes need a login. <a href=${href({ page: "login", next: location.search })}>Log in</a></p>`;
  }
  if (login === "proxy") return html`<p>Changes need a login through this site’s proxy.</p>`;
  return html`<p>This site is read-only. To allow changes, set <code>http_htpasswd</code> in gmetad.conf.</p>`;
}

/**
 * A form in a dialog that changes something. It closes on success, and shows why it failed otherwise.
 * Once something has been typed, only its Cancel button discards that.
 * @param {object} props
 * @param {string} props.title
 * @param {string} props.action the words on its button
 * @param {string} [props.kind] "wide" for more room
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => Promise<unknown>} props.submit
 * @param {() => void} props.onClose
 * @param {Children} props.children
 */
export function EditDialog({ title, action, kind, submit, onClose, children }) {
  // The form stays if the login ends; sending it asks for another.
  const { can_edit: canEdit } = useSession();
  const couldEdit = useRef(false);
  const allowed = (couldEdit.current ||= canEdit);
  const { busy, problem, parameter, run } = useAction();
  const form = useRef(/** @type {HTMLFormElement | null} */ (null));
  const [draft, setDraft] = useState(/** @type {"none" | "typed" | "held"} */ ("none"));

  const fields = [...(form.current?.querySelectorAll("input, textarea") ?? [])];
  const faulty = /** @type {HTMLInputElement | undefined} */ (
    fields.find((field) => (field.getAttribute("data-parameter") ?? field.getAttribute("name")) === parameter)
  );
  const label = faulty?.labels?.[0].firstElementChild?.textContent;
  useLayoutEffect(() => {
    // A disabled button has dropped the focus.
    if (problem) (faulty ?? /** @type {HTMLElement | null} */ (form.current?.querySelector(".primary")))?.focus();
  }, [problem]);

  useLayoutEffect(() => {
    if (draft === "none") return undefined;
    const askFirst = (/** @type {Event} */ event) => event.preventDefault();
    addEventListener("beforeunload", askFirst);
    const letGo = holdAddress(() => setDraft("held"));
    return () => {
      removeEventListener("beforeunload", askFirst);
      letGo();
    };
  }, [draft]);

  return html`<${Dialog} label=${title} kind=${kind} onClose=${() => (draft === "none" ? onClose() : setDraft("held"))}>
    <form ref=${form} class="form" onInput=${() => setDraft("typed")} onSubmit=${onSubmit((...sent) => run(() => submit(...sent).then(onClose)))}>
      <h2>${title}</h2>
      ${allowed ? children : html`<${HowToEdit} />`}
      ${problem && html`<p class="error" role="alert">${label && `${label}: `}${problem}</p>`}
      ${draft === "held" && html`<p class="muted" role="status">This is not saved yet. Cancel discards it.</p>`}
      <div class="tools">
        <button type="button" class="button" onClick=${onClose}>${allowed ? "Cancel" : "Close"}</button>
        ${allowed && html`<button class="button primary" disabled=${busy}>${action}</button>`}
      </div>
    </form>
  <//>`;
}
