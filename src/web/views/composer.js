// The bar that starts a goal.

/** @import { View } from "../lib/dom.js" */
import { act, isPosting, redraw } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { baseName, url } from "../lib/format.js";
import { accessSwitch, readSwitches } from "./settings.js";
import { form, textBox } from "./widgets.js";

/** What the user has chosen for the next goal, in place of the defaults. */
const chosen = { root: "", access: "" };

/** @type {(folders: Folder[]) => View} */
export function composer(folders) {
  const { root } = folders.find((folder) => folder.root === chosen.root) ?? folders[0];
  const choose = (/** @type {Partial<typeof chosen>} */ choice) => {
    Object.assign(chosen, choice);
    redraw();
  };
  const start = async (/** @type {Record<string, string>} */ { text, manual }) => {
    const goal = { text, directory: root, manual: Boolean(manual), flags: { access: chosen.access || null } };
    const started = await act("goals", goal);
    if (started) location.hash = url`#/goal/${started.id}`;
    return started;
  };
  const onchange = (/** @type {{ target: HTMLSelectElement }} */ { target }) =>
    choose({ root: target.value, access: "" });
  const option = (/** @type {Folder} */ folder) =>
    h(
      "option",
      { key: folder.root, value: folder.root, selected: folder.root === root },
      baseName(folder.root),
    );
  const saved = readSwitches(root).value?.access.value ?? "";
  return form(
    ".composer",
    start,
    textBox("Say what you want, in a sentence"),
    h(
      ".bar",
      {},
      folders.length > 1 &&
        h("select", { "aria-label": "Folder", title: root, onchange }, folders.map(option)),
      accessSwitch(chosen.access || saved, (access) => choose({ access })),
      h("label.option", {}, h("input", { type: "checkbox", name: "manual" }), "Approve each part"),
      h(
        "button.button.primary.last",
        { disabled: isPosting("goals") },
        isPosting("goals") ? "Starting…" : "Start goal",
      ),
    ),
  );
}
