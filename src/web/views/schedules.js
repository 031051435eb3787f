// Goals that start by the clock.

/** @import { Child, View } from "../lib/dom.js" */
import { act, read, redraw, version } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { date, firstLine, url } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, empty, field, form, loaded, prose, textBox } from "./widgets.js";

/** Each kind of timing, with its label and an example. */
const TIMINGS = { at: ["Once, at", "02:00"], every: ["Every", "6h"], cron: ["By cron", "0 2 * * 1-5"] };

/** @type {keyof typeof TIMINGS} */
let timing = "at";

/** @type {(folder: Folder) => Child} */
export const schedulesView = ({ root }) => [
  loaded(read("schedules", version.anyGoal()), (/** @type {Schedule[]} */ all) => {
    const own = all.filter(({ folder }) => `${folder}/`.startsWith(`${root}/`));
    if (own.length === 0)
      return empty("No schedules", "A schedule starts a goal at a time, or again and again.");
    return h(".list", {}, own.map(scheduleRow));
  }),
  scheduleForm(root),
];

/** @type {(schedule: Schedule) => View} */
function scheduleRow({ id, text, at, every, cron, next, last_goal: last, problem }) {
  const when = at ? `At ${at}` : every ? `Every ${every}` : `\`${cron}\``;
  return h(
    ".row",
    { key: id },
    icon("clock", problem ? "bad" : "plain"),
    h(
      ".grow",
      {},
      h(".clip.strong", {}, firstLine(text)),
      h("p.faint", {}, prose(when), next ? ` · next on ${date(next)}` : " · no run is left"),
      problem && h("p.bad", {}, prose(problem)),
    ),
    last && h("a.faint", { href: url`#/goal/${last}` }, "Last run"),
    button("Remove", () => act(url`schedules/${id}/remove`), { class: "small danger" }),
  );
}

/** @type {(root: string) => View} */
function scheduleForm(root) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const add = (/** @type {Record<string, string>} */ { text, when }) =>
    act("schedules", { goal: { text, directory: root }, [timing]: when, zone });
  const onchange = (/** @type {{ target: { value: typeof timing } }} */ { target }) => {
    timing = target.value;
    redraw();
  };
  const options = Object.entries(TIMINGS).map(([value, [label]]) =>
    h("option", { value, selected: value === timing }, label),
  );
  return form(
    ".panel.form",
    add,
    h("header", {}, h("h3", {}, "New schedule")),
    field("Goal", textBox("What should be done?")),
    h(
      ".fields",
      {},
      field("Runs", h("select", { onchange }, options)),
      field(
        "When",
        h("input", { name: "when", required: true, placeholder: TIMINGS[timing][1] }),
        `Times are in ${zone}`,
      ),
    ),
    h(".actions", {}, h("button.button.primary", {}, "Add schedule")),
  );
}
