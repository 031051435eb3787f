// What is done, what is running, what it cost and what needs the user, at a glance.

/** @import { Child, View } from "../lib/dom.js" */
/** @import { World } from "../world.js" */
import { act } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { baseName, cost, count, firstLine, money, tokens, tokensOf, url, words } from "../lib/format.js";
import { decisions, showOlder } from "../world.js";
import { composer } from "./composer.js";
import { button, empty, meter, prose, section, since, stateIcon, statePill } from "./widgets.js";

const DAY_MS = 24 * 3600_000;

/** @type {(world: World) => Child} */
export const overviewPage = (world) =>
  h(
    ".page",
    {},
    h("header.title", {}, h("h1", {}, "Overview")),
    goalsView(world, world.goals, world.folders),
  );

/** @type {(world: World, goals: Goal[], folders: Folder[]) => Child} */
export function goalsView(world, goals, folders) {
  if (!world.isLoaded) return null;
  const stateOf = (/** @type {Goal} */ goal) => (decisions(world, [goal]) ? "needs_you" : goal.state);
  const inState = (/** @type {GoalState[]} */ ...states) =>
    goals.filter((goal) => states.includes(stateOf(goal)));
  /** @type {[string, Goal[]][]} */
  const groups = [
    ["Needs you", inState("needs_you")],
    ["Running", inState("running")],
    ["Queued", inState("queued").sort((a, b) => (a.place ?? 0) - (b.place ?? 0))],
    ["Saved", inState("paused", "stopped")],
    ["Done", inState("completed").sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at))],
  ];
  const row = (/** @type {Goal} */ goal) =>
    goalRow(goal, stateOf(goal), [
      folders.length > 1 && h("span.where", {}, baseName(goal.folder)),
      prose(standing(world, goal)),
    ]);
  return [
    goals.length > 0 && tiles(world, goals),
    folders.length > 0 && composer(folders),
    groups.map(
      ([title, some]) => some.length > 0 && section(title, some.length, h(".list", {}, some.map(row))),
    ),
    goals.length === 0 &&
      empty(
        "No goals yet",
        "Say what you want in a sentence. The Lead plans it, and checks and a review prove each part.",
      ),
    world.hasOlder && button("Show older goals", showOlder),
  ];
}

/** @type {(world: World, goals: Goal[]) => View} */
function tiles(world, goals) {
  const isRecent = (/** @type {Goal} */ goal) => Date.now() - Date.parse(goal.updated_at) < DAY_MS;
  /** @type {(some: Goal[], of: (goal: Goal) => number) => number} */
  const sum = (some, of) => some.reduce((total, goal) => total + of(goal), 0);
  const recent = goals.filter(isRecent);
  const more =
    world.hasOlder && world.goals.every((goal) => goal.state !== "completed" || isRecent(goal)) ? "+" : "";
  const waiting = decisions(world, goals);
  const running = goals.filter((goal) => goal.state === "running");
  const queued = goals.filter((goal) => goal.state === "queued");
  const done = recent.filter((goal) => goal.state === "completed");
  const gaps = done.filter((goal) => goal.outcome === "with_gaps").length;
  const priced = recent.filter((goal) => goal.usage.cost_usd !== null);
  const used = sum(recent, (goal) => tokensOf(goal.usage));
  const spent = [
    used
      ? tokens(used)
      : count(
          sum(recent, (goal) => goal.agent_steps),
          "agent step",
        ),
    priced.length < recent.length && `${recent.length - priced.length} unpriced`,
  ];
  /** @type {(label: string, figure: string | number, ...notes: (string | false)[]) => Child} */
  const tile = (label, figure, ...notes) => [
    h("span", {}, label),
    h("strong", {}, figure),
    h("small", {}, notes.filter(Boolean).join(" · ")),
  ];
  const blocked = goals.filter((goal) => decisions(world, [goal])).length;
  return h(
    ".tiles",
    {},
    h(
      "a.tile",
      { href: "#/needs", class: waiting > 0 && "attention" },
      tile("Needs you", waiting, waiting ? `in ${count(blocked, "goal")}` : "Nothing waits"),
    ),
    h(
      ".tile",
      {},
      tile(
        "Running",
        running.length,
        `${count(
          sum(running, (goal) => goal.running),
          "step",
        )} at work`,
        queued.length > 0 && `${queued.length} queued`,
      ),
    ),
    h(
      ".tile",
      {},
      tile(
        "Done in 24 hours",
        done.length + more,
        `${count(
          sum(done, (goal) => goal.verified),
          "part",
        )} verified`,
        gaps > 0 && `${gaps} with gaps`,
      ),
    ),
    h(
      ".tile",
      { title: "The whole cost of each goal that was at work in the last 24 hours" },
      tile(
        "Cost in 24 hours",
        priced.length ? money(sum(priced, (goal) => goal.usage.cost_usd ?? 0)) + more : "–",
        ...spent,
      ),
    ),
  );
}

/** @type {(goal: Goal, state: GoalState, note: Child) => View} */
function goalRow(goal, state, note) {
  const isSaved = state === "paused" || state === "stopped";
  return h(
    ".item",
    { key: goal.id },
    h(
      "a.row.goal-row",
      { href: url`#/goal/${goal.id}` },
      stateIcon(goal.outcome ?? state),
      h(".grow", {}, h(".clip.strong", {}, firstLine(goal.text)), h(".clip.faint", {}, note)),
      goal.outcome && goal.outcome !== "verified" && statePill(goal.outcome),
      h(
        "span.tally",
        { title: `${goal.verified} of ${goal.total} verified` },
        goal.total > 0 && [meter(goal.verified, goal.total), `${goal.verified}/${goal.total}`],
      ),
      h("span.figure.wide", {}, cost(goal.usage)),
      h("span.figure.wide", { class: isSaved && "covered" }, since(goal.updated_at)),
    ),
    isSaved && button("Resume", () => act(url`goals/${goal.id}/resume`), { class: "small over" }),
  );
}

/** @type {(world: World, goal: Goal) => string} */
function standing(world, goal) {
  const proposal = world.proposals.find((proposal) => proposal.goal === goal.id);
  const [card] = goal.cards;
  if (card) return `${words(card.kind)}: ${firstLine(card.about)}`;
  if (proposal) return `${proposal.title} · ${proposal.reason}`;
  if (goal.landed) return `Landed in ${goal.target}`;
  if (goal.state === "completed") return firstLine(goal.summary ?? "");
  if (goal.state === "stopped") return "Stopped, and saved where it reached";
  if (goal.waiting_for) return `Waiting for ${goal.waiting_for}`;
  return goal.total ? `${count(goal.running, "step")} at work` : "The Lead is planning";
}
