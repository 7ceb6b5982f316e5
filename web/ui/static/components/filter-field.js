import { html } from "../lib/dom.js";
import { readAsWords, readHosts } from "../lib/hosts.js";
import { readPattern } from "../lib/pattern.js";
import { setQuery, useQuery } from "../lib/router.js";
import { valueOf } from "./controls.js";

/**
 * A pattern that is kept in the URL as it is typed. Back undoes the whole filter, and not each letter.
 * @param {{param: string, label: string, hosts?: string[]}} props with hosts, it may be a host list too
 */
export function FilterField({ param, label, hosts }) {
  const text = useQuery().get(param) ?? "";
  const choice = hosts && readHosts(text, hosts);
  const valid = (hosts ? choice : readPattern(text)) !== null;
  return html`<input
      class="filter"
      type="search"
      aria-label=${label}
      placeholder="${label} (${hosts ? "n[1-8] or regex" : "regex"})"
      aria-invalid=${!valid}
      autocapitalize="off"
      spellcheck=${false}
      value=${text}
      onInput=${(/** @type {Event} */ event) => setQuery({ [param]: valueOf(event) }, { replace: text !== "" })}
    />${!valid && html`<span class="error" role="status">Not a ${hosts && "host list or a "}regular expression yet</span>`}
    ${text && choice && html`<span class="muted" role="status">${readAsWords(choice.kind)}</span>`}`;
}
