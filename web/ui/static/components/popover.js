import { html, useEffect, useRef, useState } from "../lib/dom.js";

/** @import { Children } from "../lib/dom.js" */

/**
 * A button that opens a panel beneath it. Escape, a press elsewhere or tabbing away closes it.
 * @param {object} props
 * @param {Children} props.button what the button shows
 * @param {string} [props.label] the button's name, if it shows only an icon
 * @param {string} [props.buttonClass]
 * @param {(close: () => void) => Children} props.children
 */
export function Popover({ button, label, buttonClass = "", children }) {
  const [open, setOpen] = useState(false);
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const close = () => {
    setOpen(false);
    ref.current?.querySelector("button")?.focus();
  };

  useEffect(() => {
    if (!open) return;
    const listening = new AbortController();
    const closeIfOutside = (/** @type {Event} */ event) =>
      ref.current?.contains(/** @type {Node} */ (event.target)) || setOpen(false);
    addEventListener("pointerdown", closeIfOutside, listening);
    addEventListener("focusin", closeIfOutside, listening);
    return () => listening.abort();
  }, [open]);

  return html`<div ref=${ref} class="popover" onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.key === "Escape" && close()}>
    <button
      type="button"
      class="button ${buttonClass}"
      aria-label=${label}
      title=${label}
      aria-expanded=${open}
      onClick=${() => setOpen(!open)}
    >
      ${button}
    </button>
    ${open && html`<div class="popover-panel">${children(close)}</div>`}
  </div>`;
}
