// Auto mode: a round's banner, and the form that starts or changes one.

/** @import { Child, View } from "../lib/dom.js" */
import { act, isPosting, redraw } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { url } from "../lib/format.js";
import { readAgents } from "./settings.js";
import { banner, button, field, form, loaded, prose } from "./widgets.js";

const LIMITS = /** @type {const} */ (["max_tasks", "weekly_cap", "five_hour_cap"]);

/** By the round's state: what the form does, what its button says, and what to know first. */
const MODES = {
  off: [
    "enable",
    "Enable",
    "Proposals are approved for you, within these limits. Risky or costly ones are held.",
  ],
  active: ["set", "Save limits", "While a round is active, its limits can only be raised or removed."],
  paused: ["resume", "Resume auto mode", "Resuming starts a new round, whose counts start from zero."],
};

let chosenAgent = "";

/** @type {(folder: Folder, withLink?: boolean) => Child} */
export const autoBanner = ({ auto, root }, withLink = true) =>
  auto.state !== "off" &&
  banner(
    auto.state === "active" ? "active" : "attention",
    "bolt",
    prose(auto.banner),
    withLink &&
      h(
        "a.button.small",
        { href: url`#/folder/${root}/auto` },
        auto.state === "active" ? "Limits" : "Resume…",
      ),
  );

/** @type {(folder: Folder) => Child} */
export const autoView = (folder) => [
  autoBanner(folder, false),
  loaded(readAgents(folder.root), (agents) => autoForm(folder, agents)),
];

/** @type {(folder: Folder, agents: Agent[]) => View} */
function autoForm({ auto, root }, agents) {
  const [action, label, advice] = MODES[auto.state];
  const agent =
    agents.find(({ name }) => name === (auto.agent ?? chosenAgent)) ?? agents.find(({ ready }) => ready);
  const can = auto.capabilities ?? agent?.capabilities;
  const submit = async (/** @type {Record<string, string>} */ fields) => {
    const limits = Object.fromEntries(
      LIMITS.map((name) => [name, fields[name] ? Number(fields[name]) : "none"]),
    );
    await act("auto", { directory: root, do: action, agent: agent?.name, limits });
  };
  const onchange = (/** @type {{ target: HTMLSelectElement }} */ { target }) => {
    chosenAgent = target.value;
    redraw();
  };
  const option = (/** @type {Agent} */ { name, ready }) =>
    h(
      "option",
      { value: name, disabled: !ready, selected: name === agent?.name },
      ready ? name : `${name} (not ready)`,
    );
  /** @type {(name: (typeof LIMITS)[number], isAvailable: boolean | undefined) => View} */
  const limit = (name, isAvailable) => {
    const step = name === "max_tasks" ? 1 : "any";
    const placeholder = isAvailable ? "No limit" : "Not reported";
    return h("input", {
      name,
      type: "number",
      min: 0,
      step,
      value: auto[name],
      disabled: !isAvailable,
      placeholder,
    });
  };
  return form(
    ".panel.form",
    submit,
    h("header", {}, h("h3", {}, auto.state === "off" ? "Enable a round" : "This round")),
    h("p", {}, advice),
    h(
      ".fields",
      {},
      field(
        "Worker agent",
        h("select", { disabled: auto.state !== "off", onchange }, agents.map(option)),
        "Locked until auto mode is disabled",
      ),
      field("Max tasks", limit("max_tasks", true), "Start with a few, such as 3"),
      field("Weekly usage cap", limit("weekly_cap", can?.weekly), "Percentage points of the window"),
      field("5-hour usage cap", limit("five_hour_cap", can?.five_hour), "Percentage points of the window"),
    ),
    h("p.faint", {}, agent?.message ?? "No agent is ready. Settings says why."),
    h(
      ".actions",
      {},
      h("button.button.primary", { disabled: !agent || isPosting("auto") }, label),
      auto.state !== "off" &&
        button("Disable", () => act("auto", { directory: root, do: "disable" }), { class: "danger" }),
    ),
  );
}
