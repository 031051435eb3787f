import { h } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";

/** Strokes on a grid of 16. */
const PATHS = {
  mark: "M3 4l4 4-4 4M9 4l4 4-4 4",
  home: "M2.5 2.5h4.5v4.5h-4.5zM9 2.5h4.5v4.5H9zM2.5 9h4.5v4.5h-4.5zM9 9h4.5v4.5H9z",
  inbox: "M2 9l1.8-6h8.4L14 9v4H2zM2 9h3.5l1 1.75h3l1-1.75H14",
  folder: "M1.75 3.25h4.5l1.5 1.75h6.5v7.75H1.75z",
  bolt: "M9 1.5L3 9.25h4.5L7 14.5l6-7.75H8.5z",
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  ring: RING,
  spin: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  check: `${RING}M5.25 8.25l2 2 3.5-4.25`,
  cross: `${RING}M5.75 5.75l4.5 4.5M10.25 5.75l-4.5 4.5`,
  alert: `${RING}M8 4.75v3.75M8 11v.1`,
  pause: `${RING}M6.5 5.75v4.5M9.5 5.75v4.5`,
  stop: `${RING}M6.25 6.25h3.5v3.5h-3.5z`,
  minus: `${RING}M5.25 8h5.5`,
  close: "M4 4l8 8M12 4l-8 8",
  send: "M8 13V3M3.5 7.5L8 3l4.5 4.5",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @type {(name: Icon, tone?: Tone) => import("./dom.js").View} */
export const icon = (name, tone) =>
  h(
    `svg.icon.${name}`,
    { class: tone, viewBox: "0 0 16 16", "aria-hidden": "true" },
    h("path", { d: PATHS[name] }),
  );

/**
 * The tab's icon: the mark, or how many decisions wait.
 * @type {(waiting: number) => string}
 */
export function tabIcon(waiting) {
  const face = waiting
    ? `<text x="8" y="12" text-anchor="middle" font-family="sans-serif" font-weight="700" font-size="11" fill="#fff">${waiting > 9 ? "9+" : waiting}</text>`
    : `<path d="${PATHS.mark}" fill="none" stroke="#fff" stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"/>`;
  const tile = `<rect width="16" height="16" rx="4" fill="${waiting ? "#c2570c" : "#4f56d3"}"/>`;
  const image = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">${tile}${face}</svg>`;
  return `data:image/svg+xml,${encodeURIComponent(image)}`;
}
