import { html, useId, useLayoutEffect, useRef, useState } from "../lib/dom.js";
import { navigate } from "../lib/router.js";
import { valueOf } from "./controls.js";
import { Icon } from "./icon.js";

/** @import { Children } from "../lib/dom.js" */

/** @typedef {{href: string, name: string, detail?: string, kind?: string, badge?: Children}} Choice */

/**
 * A text field over a list of links, which the arrow keys and Enter also pick from.
 * @param {object} props
 * @param {string} props.label
 * @param {string} props.text
 * @param {(text: string) => void} props.onText
 * @param {Choice[]} props.choices
 * @param {boolean} [props.pending] the choices are for earlier text, so Enter waits for the new ones
 * @param {Children} [props.note] below the list
 * @param {() => void} [props.onPicked]
 */
export function Finder({ label, text, onText, choices, pending = false, note, onPicked }) {
  const id = useId();
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [{ active, entered }, setState] = useState({ active: 0, entered: false });

  useLayoutEffect(() => input.current?.focus(), []);
  useLayoutEffect(() => document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" }), [active]);
  useLayoutEffect(() => {
    if (!entered || pending || !choices[active]) return;
    navigate(choices[active].href);
    onPicked?.();
  }, [entered, pending]);

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const move = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    setState((old) => ({ active: (old.active + move + choices.length) % choices.length || 0, entered: move === 0 }));
  }

  /** @param {Event} event */
  function onInput(event) {
    setState({ active: 0, entered: false });
    onText(valueOf(event));
  }

  return html`<div class="finder">
    <label>
      <${Icon} name="search" />
      <input
        ref=${input}
        role="combobox"
        aria-label=${label}
        placeholder=${label}
        aria-controls=${id}
        aria-expanded=${choices.length > 0}
        aria-activedescendant=${choices[active] && `${id}-${active}`}
        autocomplete="off"
        autocapitalize="off"
        spellcheck=${false}
        value=${text}
        onInput=${onInput}
        onKeyDown=${onKey}
      />
    </label>
    <div id=${id} role="listbox" aria-label="Matches" hidden=${choices.length === 0}>
      ${choices.map(
        ({ href, name, detail, kind, badge }, i) =>
          html`<a id="${id}-${i}" role="option" aria-selected=${i === active} href=${href} tabindex="-1" onClick=${onPicked}>
            ${kind && html`<span class="finder-kind">${kind}</span>`}
            <b class="truncate">${name}</b><span class="muted truncate">${detail}</span>${badge}
          </a>`,
      )}
    </div>
    ${note && html`<p class="muted" role="status">${note}</p>`}
  </div>`;
}
