import { html, px, useLayoutEffect, useRef } from "../lib/dom.js";
import { canvasFont, useTheme } from "../lib/theme.js";

/**
 * A canvas that is sharp on any screen. It is painted in CSS pixels, again when deps, its size or the theme change.
 * @param {{width: number, height: number, deps: unknown[], paint: (context: CanvasRenderingContext2D) => void}} props
 */
export function Canvas({ width, height, deps, paint }) {
  const ref = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const theme = useTheme();
  useLayoutEffect(() => {
    const canvas = /** @type {HTMLCanvasElement} */ (ref.current);
    if (width <= 0 || height <= 0) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = canvasFont;
    paint(context);
  }, [width, height, theme, ...deps]);
  return html`<canvas ref=${ref} class="canvas" style=${{ width: px(width), height: px(height) }}></canvas>`;
}
