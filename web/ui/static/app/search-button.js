import { Dialog } from "../components/dialog.js";
import { Icon } from "../components/icon.js";
import { html, useEffect, useState } from "../lib/dom.js";
import { Search } from "./search.js";

/** Opens the search over the page, as do "/" and Ctrl-K. */
export function SearchButton() {
  const [text, setText] = useState(/** @type {string | null} */ (null));
  const close = () => setText(null);

  useEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKey(event) {
      const typing = /** @type {Element} */ (event.target).closest("input, textarea, select, dialog");
      if (!((event.key === "/" && !typing) || (event.key === "k" && (event.ctrlKey || event.metaKey)))) return;
      event.preventDefault();
      setText((old) => old ?? "");
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  return html`<button type="button" class="button search-button" aria-label="Search" aria-keyshortcuts="/" onClick=${() => setText("")}>
      <${Icon} name="search" /><span>Search</span><kbd aria-hidden="true">/</kbd>
    </button>
    ${
      text !== null &&
      html`<${Dialog} label="Search" kind="wide" onClose=${close}>
      <${Search} text=${text} onText=${setText} limit=${8} onPicked=${close} />
    <//>`
    }`;
}
