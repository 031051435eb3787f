// A step's log, from its end: only what is looked at is ever loaded.

/** @import { View } from "../lib/dom.js" */
import { request } from "../lib/connection.js";
import { follow, redraw } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { button, stickToEnd } from "./widgets.js";

/** While a log grows, what lies further back than this makes way. */
const KEPT_BYTES = 1 << 20;

/** @type {(stepPath: string) => View} */
export function logView(stepPath) {
  const pieces = follow(`${stepPath}/tail`, append);
  const start = pieces?.[0].start ?? 0;
  const showEarlier = async () => {
    const earlier = await request(`${stepPath}/excerpt?before=${start}`);
    if (pieces?.[0].start === earlier.end) pieces?.unshift(earlier);
    redraw();
  };
  return h(
    ".log",
    { ...stickToEnd, role: "log", "aria-label": "Log" },
    start > 0 &&
      button(`Show earlier output (${(start / 1e6).toFixed(1)} MB more)`, showEarlier, { class: "small" }),
    h(
      "pre",
      {},
      pieces?.map((piece) => h("span", { key: piece.start }, piece.text)),
    ),
    pieces?.at(-1)?.end === 0 && h("p.faint", {}, "Nothing has been printed."),
  );
}

/** @type {(pieces: Excerpt[] | undefined, next: Excerpt) => Excerpt[]} */
function append(pieces = [], next) {
  if (next.start === 0 || pieces.at(-1)?.end !== next.start) return [next];
  return next.end === next.start
    ? pieces
    : [...pieces.filter((piece) => piece.end > next.end - KEPT_BYTES), next];
}
