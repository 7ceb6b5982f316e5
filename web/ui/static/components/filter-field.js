import { html } from "../lib/dom.js";
import { readPattern } from "../lib/pattern.js";
import { setQuery, useQuery } from "../lib/router.js";
import { valueOf } from "./controls.js";

/**
 * A pattern that is kept in the URL as it is typed. Back undoes the whole filter, and not each letter.
 * @param {{param: string, label: string}} props
 */
export function FilterField({ param, label }) {
  const text = useQuery().get(param) ?? "";
  const valid = readPattern(text) !== null;
  return html`<input
      class="filter"
      type="search"
      aria-label=${label}
      placeholder="${label} (regex)"
      aria-invalid=${!valid}
      autocapitalize="off"
      spellcheck=${false}
      value=${text}
      onInput=${(/** @type {Event} */ event) => setQuery({ [param]: valueOf(event) }, { replace: text !== "" })}
    />${!valid && html`<span class="error" role="status">Not a regular expression yet</span>`}`;
}
