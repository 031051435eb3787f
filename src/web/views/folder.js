// One folder: its goals, its auto mode, its schedules and its settings.

/** @import { Child } from "../lib/dom.js" */
/** @import { World } from "../world.js" */
import { h } from "../lib/dom.js";
import { baseName, url } from "../lib/format.js";
import { autoBanner, autoView } from "./auto.js";
import { goalsView } from "./overview.js";
import { schedulesView } from "./schedules.js";
import { settingsView } from "./settings.js";
import { empty, tabs } from "./widgets.js";

/** @type {(world: World, root: string, tab?: string) => Child} */
export function folderPage(world, root, tab = "goals") {
  const folder = world.folders.find((folder) => folder.root === root);
  if (!folder)
    return world.isLoaded && h(".page", {}, empty("This folder is not known", "Run `leadhand ui` in it."));
  const goals = world.goals.filter((goal) => goal.folder_key === folder.key);
  /** @type {[string, string, () => Child][]} */
  const views = [
    ["goals", "Goals", () => [autoBanner(folder), goalsView(world, goals, [folder])]],
    ["auto", "Auto mode", () => autoView(folder)],
    ["schedules", "Schedules", () => schedulesView(folder)],
    ["settings", "Settings", () => settingsView(folder)],
  ];
  return h(
    ".page",
    {},
    h("header.title", {}, h(".grow", {}, h("h1", {}, baseName(root)), h("p.faint.clip", {}, root))),
    tabs(
      tab,
      views.map(([name, label]) => [name, label, url`#/folder/${root}/${name}`]),
    ),
    h(".stack.loose", { key: tab }, views.find(([name]) => name === tab)?.[2]()),
  );
}
