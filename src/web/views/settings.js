// The saved switches, and whether each agent is ready.

/** @import { Child, View } from "../lib/dom.js" */
import { act, read, redraw, version } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { url } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, loaded, pill, prose, section } from "./widgets.js";

/** Asking the apps starts them, so it is done again only when the user wants it. */
let examinations = 0;

/** @type {(root: string) => { value?: Agent[], problem?: Problem }} */
export const readAgents = (root) => read(url`agents?directory=${root}`, `${examinations}`);

/** @type {(root: string) => { value?: Switches, problem?: Problem }} */
export const readSwitches = (root) => read(url`switches?directory=${root}`, version.saved());

/** @type {(access: string, choose: (access: string) => unknown) => View} */
export const accessSwitch = (access, choose) =>
  h(
    ".segments",
    { role: "group", "aria-label": "Access" },
    Object.entries({ full: "Full access", copy: "In its own copy" }).map(([name, label]) =>
      h(
        "button",
        { type: "button", "aria-pressed": String(name === access), onclick: () => choose(name) },
        label,
      ),
    ),
  );

/** @type {(folder: Folder) => Child} */
export function settingsView({ root }) {
  const examine = () => {
    examinations += 1;
    redraw();
  };
  return [
    loaded(readSwitches(root), (switches) => switchesView(root, switches)),
    section(
      "Agents",
      null,
      loaded(readAgents(root), (agents) => h(".list", {}, agents.map(agentRow))),
    ),
    h(".actions", {}, button("Check the agents again", examine)),
  ];
}

/** @type {(root: string, switches: Switches) => Child} */
function switchesView(root, { access, design_review: review, connections }) {
  const save = (/** @type {object} */ change) => act(url`switches?directory=${root}`, change);
  /** @type {(title: string, hint: string, file: string, control: View) => View} */
  const row = (title, hint, file, control) =>
    h(
      ".row.setting",
      { key: title },
      h(
        ".grow",
        {},
        h(".strong", {}, title),
        h("p.faint", {}, hint),
        h("p.faint.mono.clip", { title: "Saved in this file" }, file),
      ),
      control,
    );
  /** @type {(label: string, isOn: boolean, change: object) => View} */
  const toggle = (label, isOn, change) =>
    h("button.switch", {
      type: "button",
      role: "switch",
      "aria-checked": String(isOn),
      "aria-label": label,
      onclick: () => save(change),
    });
  const connectionRows = Object.entries(connections).map(([name, { value, file }]) =>
    row(
      name,
      value ? "The Lead may give it to any step." : "A plan that names it is refused.",
      file,
      toggle(name, value, { connection: { name, enabled: !value } }),
    ),
  );
  const none = h(
    "p.row.faint",
    {},
    h("span", {}, prose("None yet. Add tool servers under `[connections]` in config.toml.")),
  );
  return [
    section(
      "Goals",
      null,
      h(
        ".list",
        {},
        row(
          "Access",
          "With full access, agents can do whatever you can. In its own copy, a step needs your approval to write elsewhere.",
          access.file,
          accessSwitch(access.value, (access) => save({ access })),
        ),
        row(
          "Design review",
          "Shows you changed screens before a result is recorded.",
          review.file,
          toggle("Design review", review.value, { design_review: !review.value }),
        ),
      ),
    ),
    section("Connections", null, h(".list", {}, connectionRows.length > 0 ? connectionRows : none)),
  ];
}

/** @type {(agent: Agent) => View} */
function agentRow({ name, app, ready, version, billing, problem, message }) {
  const facts = [app !== name && app, version, billing !== "unknown" && billing];
  return h(
    ".row",
    { key: name },
    icon(ready ? "check" : "minus", ready ? "good" : "plain"),
    h(
      ".grow",
      {},
      h("div", {}, h("span.strong", {}, name), " ", h("span.faint", {}, facts.filter(Boolean).join(" · "))),
      h("p.faint", {}, prose(problem ? `${problem.reason}. ${problem.fix}` : message)),
    ),
    ready ? pill("Ready", "good") : pill("Not ready"),
  );
}
