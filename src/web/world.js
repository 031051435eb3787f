// What every view knows: the folders, the goals, and what waits for the user.

import { read, redraw, version } from "./lib/data.js";
import { request } from "./lib/connection.js";

/**
 * @typedef {object} World
 * @property {boolean} isLoaded
 * @property {Folder[]} folders
 * @property {Goal[]} goals Every unfinished one, and the newest of the rest.
 * @property {boolean} hasOlder
 * @property {Proposal[]} proposals
 * @property {Problem | null} problem
 */

const PAGE = 100;
let limit = PAGE;

/** @returns {World} */
export function readWorld() {
  const { value, problem } = read("world", `${version.anyGoal()}.${limit}`, load);
  return (
    value ?? {
      isLoaded: false,
      folders: [],
      goals: [],
      hasOlder: false,
      proposals: [],
      problem: problem ?? null,
    }
  );
}

export function showOlder() {
  limit += PAGE;
  redraw();
}

/**
 * A prompt in its countdown goes out by itself, so it is no decision.
 * @type {(world: World, goals: Goal[]) => number}
 */
export const decisions = (world, goals) =>
  goals.reduce((sum, goal) => {
    const held = world.proposals.filter((proposal) => proposal.goal === goal.id && !proposal.sends_at);
    return sum + (goal.cards.length + held.length || Number(goal.state === "needs_you"));
  }, 0);

/** @returns {Promise<World>} */
async function load() {
  const paths = ["folders", `goals?limit=${limit}`, "goals?unfinished=true&limit=100000", "proposals"];
  /** @type {any[]} */
  const [{ folders, problem }, newest, unfinished, proposals] = await Promise.all(
    paths.map((path) => request(path)),
  );
  const goals = new Map([...newest, ...unfinished].map((goal) => [goal.id, goal]));
  return {
    isLoaded: true,
    folders,
    problem,
    proposals,
    goals: [...goals.values()],
    hasOlder: newest.length === limit,
  };
}
