// The evidence for a goal, part by part.

/** @import { Child, View } from "../lib/dom.js" */
import { read, version } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { count, short, url } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { empty, loaded, prose, stateIcon, statePill, verdictIcon } from "./widgets.js";

/** @type {WeakMap<Proof, Child>} */
const made = new WeakMap();

/** @type {(goal: Goal) => Child} */
export const proofView = (goal) =>
  loaded(read(url`goals/${goal.id}/proof`, version.goal(goal.id)), (/** @type {Proof} */ proof) => {
    if (!made.has(proof)) made.set(proof, panels(goal, proof));
    return made.get(proof);
  });

/** @type {(goal: Goal, proof: Proof) => Child} */
function panels(goal, proof) {
  if (proof.parts.length === 0)
    return empty("No evidence yet", "Checks and reviews leave it here, part by part.");
  return [
    h(
      "section.panel",
      {},
      h("header", {}, h("h3.grow", {}, "The whole change"), h("span.mono.faint", {}, short(proof.commit))),
      proof.checks.map((check) => checkLine(goal, check)),
      reviewLine("Cross-check", proof.cross_check),
      !proof.review_enabled &&
        line(icon("alert", "attention"), "Review is turned off, so only the checks stand behind this."),
      line(icon("mark", "plain"), prose(`To run the checks again: \`leadhand proof ${goal.id} --recheck\``)),
    ),
    proof.parts.map((part) => partPanel(goal, part)),
  ];
}

/** @type {(goal: Goal, part: PartProof) => View} */
function partPanel(goal, part) {
  const changes = part.test_changes;
  return h(
    "section.panel",
    { key: part.id },
    h(
      "header",
      {},
      h("h3.grow.clip", {}, part.title),
      part.commit && h("span.mono.faint", {}, short(part.commit)),
      statePill(part.state),
    ),
    part.requirements.map(({ number, text, verdict }) =>
      line(stateIcon(verdict), prose(`${number}. ${text}`)),
    ),
    part.checks.map((check) => checkLine(goal, check)),
    changes &&
      line(
        icon("alert", "attention"),
        `Tests were changed: ${[...changes.paths, ...changes.lost].join(", ")}`,
      ),
    reviewLine("Tester", part.tester),
    reviewLine("Review", part.review),
    part.gap && line(stateIcon("gap"), `Gap: ${part.gap}`),
    part.failed_tries.map((why, at) =>
      line(icon("cross", "plain"), h("span.faint", {}, prose(`Try ${at + 1} failed: ${why}`))),
    ),
  );
}

/** @type {(goal: Goal, check: CheckProof) => View} */
function checkLine(goal, { command, exit, tests, failures, flaky, log }) {
  const facts = [
    tests ? `${count(tests.passed, "test")} passed` : exit === null ? "did not finish" : `exit ${exit}`,
    failures.length > 0 && `failing: ${failures.slice(0, 10).join(", ")}`,
    flaky.length > 0 && `flaky: ${flaky.join(", ")}`,
  ];
  // The log is named by its path, in the folder of its step.
  const step = log?.split("/").at(-2);
  return line(
    verdictIcon(exit === 0 && failures.length === 0),
    [h("code", {}, command), " ", h("span.faint", {}, facts.filter(Boolean).join(" · "))],
    step && h("a.faint", { href: url`#/goal/${goal.id}/steps/${step}` }, "Log"),
  );
}

/** @type {(what: string, review: ReviewProof | null) => Child} */
const reviewLine = (what, review) =>
  review &&
  line(verdictIcon(review.pass), [
    `${what} by ${review.reviewer}: ${review.pass ? "passed" : "failed"}`,
    review.findings.map(({ problem }) => h("p.faint", {}, prose(problem))),
  ]);

/** @type {(mark: View, body: Child, link?: Child) => View} */
const line = (mark, body, link) => h(".evidence", {}, mark, h(".grow", {}, body), link);
