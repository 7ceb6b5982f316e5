// The frame of a page and of its parts.
import { useRange, zone } from "../lib/clock.js";
import { html, useEffect } from "../lib/dom.js";
import { useQuery } from "../lib/router.js";
import { Notice } from "./feedback.js";
import { RangePicker } from "./range-picker.js";

/** @import { Children } from "../lib/dom.js" */

/**
 * @param {object} props
 * @param {string} props.title
 * @param {{label: string, href: string}[]} [props.trail] the pages above this one
 * @param {Children} [props.badge] follows the title
 * @param {boolean} [props.timed] false for a page that shows no history
 * @param {Children} props.children
 */
export function Page({ title, trail = [], badge, timed = true, children }) {
  const { problem } = useRange();
  const asked = useQuery().get("tz");
  useEffect(() => void (document.title = `${title} · Ganglion`), [title]);
  return html`<div class="page-bar">
      <div class="page-title">
        ${
          trail.length > 0 &&
          html`<nav aria-label="Breadcrumb">
          ${trail.map(({ label, href }) => html`<a class="truncate" href=${href}>${label}</a><span aria-hidden="true">/</span>`)}
        </nav>`
        }
        <h1 class="truncate">${title}</h1>
        ${badge}
      </div>
      ${timed && html`<${RangePicker} />`}
    </div>
    <div class="page">
      ${asked && !zone() && html`<${Notice}>“${asked}” is not a time zone. Times are in this browser’s.<//>`}
      ${timed && problem && html`<${Notice}>${problem} Showing a preset range instead.<//>`} ${children}
    </div>`;
}

/**
 * A titled part of a page.
 * @param {{title: string, note?: Children, tools?: Children, children: Children}} props
 */
export function Section({ title, note, tools, children }) {
  return html`<section class="section">
    <header>
      <h2>${title}</h2>
      ${note && html`<p class="muted">${note}</p>`} ${tools && html`<div class="tools">${tools}</div>`}
    </header>
    ${children}
  </section>`;
}

/**
 * A row of headline figures.
 * @param {{figures: {label: string, value: Children, note?: Children}[]}} props
 */
export function Figures({ figures }) {
  return html`<dl class="figures card">
    ${figures.map(
      ({ label, value, note }) => html`<div>
        <dt>${label}</dt>
        <dd><b>${value}</b> ${note && html`<span class="muted">${note}</span>`}</dd>
      </div>`,
    )}
  </dl>`;
}
