// Small form controls.
import { html } from "../lib/dom.js";

/** @import { Children } from "../lib/dom.js" */

/** @typedef {{value: string, label: string, title?: string}} Option */

/**
 * The value of the field that an event came from.
 * @param {Event} event
 */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.currentTarget).value;

/**
 * Makes a submit handler that gets the form's fields by name.
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => void} handle
 */
export const onSubmit = (handle) => (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.currentTarget);
  handle(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form))), form);
};

/**
 * One choice among a few, all in sight.
 * @param {{label: string, options: Option[], value: string, onChange: (value: string) => void}} props
 */
export function Segmented({ label, options, value, onChange }) {
  return html`<div class="segmented" role="group" aria-label=${label}>
    ${options.map(
      (option) => html`<button
        type="button"
        title=${option.title}
        aria-pressed=${option.value === value}
        onClick=${() => onChange(option.value)}
      >
        ${option.label}
      </button>`,
    )}
  </div>`;
}

/**
 * One choice among several, with its name before it.
 * @param {{label: string, options: Option[], value: string, onChange: (value: string) => void}} props
 */
export function Select({ label, options, value, onChange }) {
  return html`<label class="inline-field">
    <span>${label}</span>
    <select value=${value} onChange=${(/** @type {Event} */ event) => onChange(valueOf(event))}>
      ${options.map((option) => html`<option value=${option.value}>${option.label}</option>`)}
    </select>
  </label>`;
}

/**
 * A control with its name above it.
 * @param {{label: string, hint?: string, children: Children}} props
 */
export function Field({ label, hint, children }) {
  return html`<label class="field"><span>${label}</span>${children}${hint && html`<small>${hint}</small>`}</label>`;
}
