import { Field } from "../../components/controls.js";
import { EditDialog } from "../../components/dialog.js";
import { apiUrl, request } from "../../lib/api.js";
import { html } from "../../lib/dom.js";
import { setQuery } from "../../lib/router.js";
import { reloadData } from "../../lib/use-api.js";

/** @import { View } from "../../lib/types.js" */

const nameHint = "Letters, digits, spaces, and _ - .";

/**
 * Changes a view and goes to the one that results, without asking for the old name again on the way.
 * @param {string} method
 * @param {string} vn
 * @param {unknown} [body]
 */
async function changeAndShow(method, vn, body) {
  const view = await request(apiUrl("view", { vn }), { method, body });
  setQuery({ vn: view?.name }, { replace: method !== "POST" });
  reloadData();
}

/** @param {{onClose: () => void}} props */
export function NewView({ onClose }) {
  const submit = (/** @type {Record<string, string>} */ { name }) => changeAndShow("POST", name.trim());
  return html`<${EditDialog} title="New view" action="Create" submit=${submit} onClose=${onClose}>
    <${Field} label="Name" hint=${nameHint}><input name="name" required autocomplete="off" /><//>
  <//>`;
}

/** @param {{view: View, onClose: () => void}} props */
export function RenameView({ view, onClose }) {
  const submit = (/** @type {Record<string, string>} */ { name, parent }) =>
    changeAndShow("PATCH", view.name, { name: name.trim(), parent: parent.trim(), revision: view.revision });
  return html`<${EditDialog} title="Rename the view" action="Rename" submit=${submit} onClose=${onClose}>
    <${Field} label="Name" hint=${nameHint}><input name="name" required defaultValue=${view.name} /><//>
    <${Field} label="Folder" hint="Optional, such as storage/lustre"><input name="parent" defaultValue=${view.parent} /><//>
  <//>`;
}

/** @param {{view: View, onClose: () => void}} props */
export function DeleteView({ view, onClose }) {
  return html`<${EditDialog} title="Delete “${view.name}”?" action="Delete" submit=${() => changeAndShow("DELETE", view.name)} onClose=${onClose}>
    <p>The view goes for everyone, and cannot be brought back. The history of its metrics stays.</p>
  <//>`;
}
