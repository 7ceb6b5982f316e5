import { Field, valueOf } from "../components/controls.js";
import { EditDialog } from "../components/dialog.js";
import { html, useId, useState } from "../lib/dom.js";
import { toQuery } from "../lib/query.js";
import { href, navigate } from "../lib/router.js";
import { FieldError, change, hasStatus } from "../lib/use-action.js";
import { useApi } from "../lib/use-api.js";

/**
 * Adds a graph to a view, and then shows that view.
 * @param {{query: string, title: string, onClose: () => void}} props
 */
export function SaveDialog({ query, title, onClose }) {
  const list = useId();
  const views = /** @type {import("../lib/types.js").Views | undefined} */ (useApi("views", {}, { once: true }).data);

  const [chosen, setChosen] = useState("");
  const names = views?.views.map(({ name }) => name) ?? [];
  /** @param {string} typed */
  const find = (typed) =>
    names.find((name) => name === typed.trim()) ??
    names.find((name) => name.toLowerCase() === typed.trim().toLowerCase());
  const isNew = views && chosen.trim() && !find(chosen);

  /** @param {Record<string, string>} fields */
  async function save({ name, title: typed }) {
    const titled =
      typed.trim() === title ? query : String(toQuery({ title: typed.trim() }, new URLSearchParams(query)));
    const listed = find(name);
    const vn = listed ?? name.trim();
    try {
      await change("POST", "view/items", { vn }, { query: titled, existing: Boolean(listed) });
    } catch (refusal) {
      if (!listed || !hasStatus(refusal, 404)) throw refusal;
      const advice = "Pick another, or save again to make a new one of that name.";
      throw new FieldError("vn", `Someone else has just renamed or deleted “${vn}”. ${advice}`);
    }
    navigate(href({ page: "views", vn }));
  }

  return html`<${EditDialog} title="Save to a view" action="Save" submit=${save} onClose=${onClose}>
    <${Field} label="View" hint=${isNew ? "No view has this name, so one will be made" : "Pick a view, or name a new one"}>
      <input name="name" data-parameter="vn" list=${list} required autocomplete="off" onInput=${(/** @type {Event} */ event) => setChosen(valueOf(event))} />
    <//>
    <${Field} label="Title"><input name="title" defaultValue=${title} autocomplete="off" /><//>
    <datalist id=${list}>${names.map((name) => html`<option value=${name} />`)}</datalist>
  <//>`;
}
