import { html, useId, useLayoutEffect, useRef, useState } from "../lib/dom.js";
import { useApi } from "../lib/use-api.js";
import { useDebounced } from "../lib/use-debounced.js";

/** @typedef {{message: string, before: string, text: string, after: string}} Fault */
/** @typedef {{text: string, kind: string}} Choice */
/** @typedef {{fault: Fault | null, typed: string, choices: Choice[]}} Advice */

/** An expression is faulty for most of the time that it is being typed, so a fault waits for a pause. */
const faultDelay = 900;

/** @param {{id: string, fault: Fault}} props */
function FaultInPlace({ id, fault: { message, before, text, after } }) {
  return html`<div id=${id} class="expression-fault" role="alert">
    <code>${before}<mark>${text || " "}</mark>${after}</code>
    <p class="error">${message}</p>
  </div>`;
}

/**
 * A field for PromQL, which offers names and shows where a fault is. Enter submits its form.
 * @param {{name: string, label: string, value: string}} props value: the text to start from
 */
export function ExpressionField({ name, label, value }) {
  const id = useId();
  const field = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const [{ before, after, offering }, setText] = useState({ before: value, after: "", offering: false });
  const [active, setActive] = useState(-1);
  useLayoutEffect(() => setText({ before: value, after: "", offering: false }), [value]);

  const current = JSON.stringify({ before, after });
  const asked = useDebounced(current);
  const result = useApi(before + after ? "expression" : null, JSON.parse(asked), { once: true, keep: true });
  const advice = /** @type {Advice | undefined} */ (result.data);
  const isCurrent = asked === current && !result.loading;
  const choices = (offering && advice?.choices.filter(({ text }) => text !== advice.typed)) || [];
  const paused = useDebounced(current, faultDelay) === current;
  const fault = isCurrent && choices.length === 0 && (paused || !offering) && advice?.fault;
  useLayoutEffect(() => document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" }), [active]);

  /** @param {boolean} offer */
  function read(offer) {
    const { value: text, selectionStart: cursor } = /** @type {HTMLTextAreaElement} */ (field.current);
    setText({ before: text.slice(0, cursor), after: text.slice(cursor), offering: offer });
    setActive(-1);
  }

  /** @param {Choice} choice */
  function pick({ text, kind }) {
    // The list may be for what was typed a moment ago, so a name's start is found afresh.
    const typed = kind === "value" ? /[^"|]*$/.exec(before) : /[\w:]*$/.exec(before);
    const opening = kind === "function" && !after.startsWith("(") ? "(" : "";
    field.current?.setRangeText(text + opening, typed?.index ?? 0, before.length, "end");
    read(false);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const chosen = choices[event.key === "Tab" && !event.shiftKey ? Math.max(active, 0) : active];
    if (event.isComposing) return;
    if (move && choices.length > 0) {
      setActive((Math.max(active, move < 0 ? 0 : -1) + move + choices.length) % choices.length);
    } else if (chosen && ["Enter", "Tab"].includes(event.key)) {
      pick(chosen);
    } else if (event.key === "Enter" && !event.shiftKey) {
      read(false);
      field.current?.form?.requestSubmit();
    } else if (event.key === " " && event.ctrlKey) {
      read(true);
    } else {
      if (["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) read(false);
      return;
    }
    event.preventDefault();
  }

  return html`<div class="field expression-field">
    <span><label for=${id}>${label}</label></span>
    <div>
      <textarea
        ref=${field}
        id=${id}
        name=${name}
        rows=${(before + after).split("\n").length}
        value=${before + after}
        placeholder="Such as sum by (cluster) (ganglia_load_one)"
        aria-autocomplete="list"
        aria-controls="${id}-choices"
        aria-activedescendant=${choices[active] && `${id}-${active}`}
        aria-invalid=${Boolean(fault)}
        aria-describedby=${fault ? `${id}-fault` : undefined}
        autocomplete="off"
        autocapitalize="off"
        spellcheck=${false}
        onInput=${() => read(true)}
        onKeyDown=${onKey}
        onClick=${() => read(false)}
        onBlur=${() => read(false)}
      />
      <div id="${id}-choices" role="listbox" aria-label="Names" tabindex="-1" hidden=${choices.length === 0} onMouseDown=${(/** @type {Event} */ event) => event.preventDefault()}>
        ${choices.map(
          (
            choice,
            i,
          ) => html`<div id="${id}-${i}" role="option" aria-selected=${i === active} onClick=${() => pick(choice)}>
            <code class="truncate">${choice.text}</code><span class="muted">${choice.kind}</span>
          </div>`,
        )}
      </div>
    </div>
    ${fault && html`<${FaultInPlace} id="${id}-fault" fault=${fault} />`}
  </div>`;
}
