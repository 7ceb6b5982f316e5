import { Field } from "../../components/controls.js";
import { EditDialog } from "../../components/dialog.js";
import { html, useRef } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { setQuery } from "../../lib/router.js";
import { hasStatus, send } from "../../lib/use-action.js";
import { reloadData } from "../../lib/use-api.js";

/** @import { View } from "../../lib/types.js" */

const nameHint = "Letters of any script, digits, spaces, and _ - .";

/**
 * Changes a view and goes to the one that results, without asking for the old name again on the way.
 * @param {string} method
 * @param {import("../../lib/query.js").Params} params
 * @param {unknown} [body]
 */
async function changeAndShow(method, params, body) {
  const view = await send(method, "view", params, body);
  setQuery({ vn: view?.name }, { replace: method !== "POST" });
  reloadData();
}

/**
 * Makes a change to the view as it was when the dialog opened, though the page refreshes behind it. If someone else
 * has changed it since, that is said once, and the next try goes ahead.
 * @param {View} view
 * @param {string} question
 */
function useSeenView(view, question) {
  const seen = useRef(view);
  return async (/** @type {(seen: View) => Promise<void>} */ action) => {
    try {
      await action(seen.current);
    } catch (refusal) {
      if (!hasStatus(refusal, 404, 409)) throw refusal;
      reloadData();
      if (hasStatus(refusal, 404)) throw new Error(viewIsGone, { cause: refusal });
      const [before, now] = [seen.current, /** @type {View} */ (await send("GET", "view", { vn: view.name }))];
      if (now.revision === before.revision) throw refusal;
      seen.current = now;
      const moved =
        now.parent === before.parent ? "" : ` and is in ${now.parent ? `the folder “${now.parent}”` : "no folder"}`;
      const state = `it now has ${plural(now.graphs.length, "graph")}${moved}`;
      throw new Error(`Someone else has changed this view: ${state}. ${question}`, { cause: refusal });
    }
  };
}

export const viewIsGone = "Someone else has renamed or deleted this view. Look for it in the list.";

/** @param {{onClose: () => void}} props */
export function NewView({ onClose }) {
  const submit = (/** @type {Record<string, string>} */ { name }) => changeAndShow("POST", { vn: name.trim() });
  return html`<${EditDialog} title="New view" action="Create" submit=${submit} onClose=${onClose}>
    <${Field} label="Name" hint=${nameHint}><input name="name" data-parameter="vn" required autocomplete="off" /><//>
  <//>`;
}

/** @param {{view: View, onClose: () => void}} props */
export function RenameView({ view, onClose }) {
  const first = useRef(view).current;
  const attempt = useSeenView(view, "Rename it all the same?");
  /** @param {Record<string, string>} fields */
  function submit({ name, parent }) {
    // A folder that was left alone stays where someone else may have moved it.
    const changes = { name: name.trim(), parent: parent === first.parent ? undefined : parent.trim() };
    return attempt(({ revision }) => changeAndShow("PATCH", { vn: view.name }, { ...changes, revision }));
  }
  return html`<${EditDialog} title="Rename the view" action="Rename" submit=${submit} onClose=${onClose}>
    <${Field} label="Name" hint=${nameHint}><input name="name" data-parameter="vn" required defaultValue=${view.name} /><//>
    <${Field} label="Folder" hint="Optional, such as storage/lustre"><input name="parent" defaultValue=${first.parent} /><//>
  <//>`;
}

/** @param {{view: View, onClose: () => void}} props */
export function DeleteView({ view, onClose }) {
  const attempt = useSeenView(view, "Delete it all the same?");
  const submit = () => attempt(({ revision }) => changeAndShow("DELETE", { vn: view.name, revision }));
  return html`<${EditDialog} title="Delete “${view.name}”?" action="Delete" submit=${submit} onClose=${onClose}>
    <p>The view goes for everyone, and cannot be brought back. The history of its metrics stays.</p>
  <//>`;
}
