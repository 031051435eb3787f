// The goal's verified change, file by file.

/** @import { Child, View } from "../lib/dom.js" */
import { request } from "../lib/connection.js";
import { read, redraw } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { count, url } from "../lib/format.js";
import { empty, loaded } from "./widgets.js";

/** @typedef {{ name: string, lines: string[], added: number, removed: number, isOpen: boolean, rows?: View }} File */

/** Files start open while they fit in this many lines. The others are drawn when they are opened. */
const OPEN_LINES = 1500;

/** @type {(goal: Goal) => Child} */
export function diffView(goal) {
  const path = url`goals/${goal.id}/diff`;
  return loaded(
    read(path, `${goal.base}..${goal.tip}`, () => request(path).then(split)),
    (files) => {
      if (files.length === 0)
        return empty("No changes yet", "A part's work appears here once it is verified.");
      const sum = (/** @type {"added" | "removed"} */ kind) =>
        files.reduce((total, file) => total + file[kind], 0);
      return [
        h("p.faint", {}, `${count(files.length, "file")} changed `, tally(sum("added"), sum("removed"))),
        files.map(fileView),
      ];
    },
  );
}

/** @type {(patch: string) => File[]} */
function split(patch) {
  let room = OPEN_LINES;
  return `\n${patch.replace(/\n$/, "")}`
    .split("\ndiff --git ")
    .slice(1)
    .map((text) => {
      const [title, ...all] = text.split("\n");
      const firstHunk = all.findIndex((line) => line.startsWith("@@"));
      const lines = all.slice(Math.max(0, firstHunk));
      const marked = (/** @type {string} */ mark) => lines.filter((line) => line.startsWith(mark)).length;
      const isOpen = lines.length <= room;
      if (isOpen) room -= lines.length;
      const name = /^a\/(.*) b\/\1$/.exec(title)?.[1] ?? title.replace(/^a\/(.*) b\//, "$1 → ");
      return { name, lines, added: marked("+"), removed: marked("-"), isOpen };
    });
}

/** @type {(file: File) => View} */
function fileView(file) {
  const ontoggle = (/** @type {{ target: HTMLDetailsElement }} */ { target }) => {
    file.isOpen = target.open;
    redraw();
  };
  return h(
    "details.panel",
    { key: file.name, open: file.isOpen, ontoggle },
    h("summary", {}, h("span.grow.clip.mono", {}, file.name), tally(file.added, file.removed)),
    file.isOpen && (file.rows ??= rows(file.lines)),
  );
}

/** @type {(lines: string[]) => View} */
function rows(lines) {
  let [old, now] = [0, 0];
  const row = (/** @type {string} */ line) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [old, now] = [Number(hunk[1]), Number(hunk[2])];
    const kind = { "+": "added", "-": "removed", " ": "same" }[line[0]] ?? "note";
    const numbers = [["removed", "same"].includes(kind) && old++, ["added", "same"].includes(kind) && now++];
    return h(
      ".line",
      { class: kind },
      numbers.map((number) => h("i", {}, number)),
      h("span", {}, line),
    );
  };
  return h(".diff", {}, lines.map(row));
}

/** @type {(added: number, removed: number) => View} */
const tally = (added, removed) =>
  h("span.mono", {}, h("span.good", {}, `+${added}`), " ", h("span.bad", {}, `−${removed}`));
