// Agents & work: the parts by stage, each with what it comes after.

/** @import { Child, View } from "../lib/dom.js" */
import { h } from "../lib/dom.js";
import { short, url } from "../lib/format.js";
import { empty, lookOf, pill, prose, stateIcon, statePill } from "./widgets.js";

/** Hundreds of rows are made again only when a part has changed. */
let made = { from: "", view: h("div") };

/** @type {(goal: Goal) => Child} */
export function planView(goal) {
  if (!goal.parts?.length) return empty("No parts yet", "They appear here as the Lead plans them.");
  const from = JSON.stringify([goal.id, goal.parts]);
  if (from !== made.from) made = { from, view: stages(goal, goal.parts) };
  return made.view;
}

/** @type {(goal: Goal, parts: Part[]) => View} */
function stages(goal, parts) {
  const byId = new Map(parts.map((part) => [part.id, part]));
  const byStage = [...Map.groupBy(parts, (part) => part.stage)].sort(([a], [b]) => a - b);
  return h(
    ".list.plan",
    {},
    byStage.map(([stage, some]) => [
      byStage.length > 1 && h("h3.group", {}, `Stage ${stage}`),
      some.map((part) => partRow(goal, part, byId)),
    ]),
  );
}

/** @type {(goal: Goal, part: Part, byId: Map<string, Part>) => View} */
function partRow(goal, part, byId) {
  const earlier = (/** @type {string} */ id) =>
    h("span.chip", { class: lookOf(byId.get(id)?.state ?? "")[1] }, id);
  const place = part.commit ? short(part.commit) : part.saved && `saved as ${short(part.saved)}`;
  return h(
    "a.row",
    { key: part.id, href: url`#/goal/${goal.id}/steps/${`part:${part.id}`}` },
    stateIcon(part.state),
    h(
      ".grow",
      {},
      h(".clip.strong", { title: part.title }, part.title),
      h(
        ".meta",
        {},
        h("span.mono", {}, part.id),
        part.after.length > 0 && h("span.after", {}, "after", part.after.map(earlier)),
        h("span", {}, part.agent),
        part.tries > 1 && h("span", {}, `try ${part.tries}`),
        part.detail && h("span", {}, prose(part.detail)),
      ),
    ),
    place && h("span.mono.faint.wide", {}, place),
    part.lead_says_done ? pill("Lead says done · not verified", "attention") : statePill(part.state),
  );
}
