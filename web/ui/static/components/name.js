import { html } from "../lib/dom.js";

/** A name up to this long fits nearly anywhere. */
const shortName = 16;
const keptLetters = 8;

/**
 * A host's name, shortened to fit. The domain goes first and then the middle, since neighbours differ just before
 * the domain.
 * @param {{text: string}} props
 */
export function Name({ text }) {
  if (text.length <= shortName) return html`<span class="truncate">${text}</span>`;
  const [, head, tail, rest] = new RegExp(`^([^. ]*?)([^. ]{0,${keptLetters}})([. ].*)?$`, "su").exec(text) ?? [];
  return html`<span class="name" title=${text}><span>${head}</span><span>${tail}</span><span>${rest}</span></span>`;
}
