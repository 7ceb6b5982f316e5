import { html, px, useLayoutEffect, useRef } from "../lib/dom.js";

/** @import { Children } from "../lib/dom.js" */

const gap = 14;

/**
 * A note beside a point of the window, kept on screen.
 * @param {{x: number, y: number, children: Children}} props
 */
export function Tooltip({ x, y, children }) {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const { offsetWidth: width, offsetHeight: height, style } = /** @type {HTMLElement} */ (ref.current);
    const fitsRight = x + gap + width < document.documentElement.clientWidth;
    style.left = px(Math.max(4, fitsRight ? x + gap : x - gap - width));
    style.top = px(Math.max(4, Math.min(y + gap, innerHeight - height - 4)));
  });
  return html`<div ref=${ref} class="tooltip" role="status">${children}</div>`;
}
