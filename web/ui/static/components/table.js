import { html } from "../lib/dom.js";

/**
 * A table in a card, which scrolls sideways on a narrow screen.
 * @param {{label: string, columns: string[], numbersFrom: number, children: unknown}} props
 */
export function Table({ label, columns, numbersFrom, children }) {
  return html`<div class="card flush scroll-x" role="region" aria-label=${label} tabindex="0">
    <table class="table">
      <thead><tr>${columns.map((name, i) => html`<th class=${i >= numbersFrom ? "number" : ""}>${name}</th>`)}</tr></thead>
      <tbody>${children}</tbody>
    </table>
  </div>`;
}
