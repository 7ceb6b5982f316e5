import { Field } from "../components/controls.js";
import { EditDialog } from "../components/dialog.js";
import { html, useId } from "../lib/dom.js";
import { toQuery } from "../lib/query.js";
import { href, navigate } from "../lib/router.js";
import { change } from "../lib/use-action.js";
import { useApi } from "../lib/use-api.js";

/**
 * Adds a graph to a view, and then shows that view.
 * @param {{query: string, title: string, onClose: () => void}} props
 */
export function SaveDialog({ query, title, onClose }) {
  const list = useId();
  const views = /** @type {import("../lib/types.js").Views | undefined} */ (useApi("views", {}, { once: true }).data);

  /** @param {Record<string, string>} fields */
  async function save({ name, title: typed }) {
    const titled =
      typed.trim() === title ? query : String(toQuery({ title: typed.trim() }, new URLSearchParams(query)));
    await change("POST", "view/items", { vn: name.trim() }, { query: titled });
    navigate(href({ page: "views", vn: name.trim() }));
  }

  return html`<${EditDialog} title="Save to a view" action="Save" submit=${save} onClose=${onClose}>
    <${Field} label="View" hint="Pick a view, or name a new one">
      <input name="name" list=${list} required autocomplete="off" />
    <//>
    <${Field} label="Title"><input name="title" defaultValue=${title} autocomplete="off" /><//>
    <datalist id=${list}>${views?.views.map(({ name }) => html`<option value=${name} />`)}</datalist>
  <//>`;
}
