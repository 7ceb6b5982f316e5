import { html } from "../lib/dom.js";
import { Notice } from "./feedback.js";

/** @param {{files?: import("../lib/types.js").BrokenFile[]}} props */
export function BrokenFiles({ files = [] }) {
  return files.map(({ file, error }) => html`<${Notice}><b>${file}</b> could not be used: ${error}<//>`);
}
