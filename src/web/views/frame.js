// What surrounds every page: the sidebar, and word of anything that is wrong.

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Icon } from "../lib/icons.js" */
/** @import { World } from "../world.js" */
import { connection } from "../lib/connection.js";
import { alert, redraw } from "../lib/data.js";
import { h } from "../lib/dom.js";
import { baseName, url } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { decisions } from "../world.js";
import { banner, button, problemText } from "./widgets.js";

const TROUBLE = {
  online: null,
  offline: {
    reason: "The daemon is not running",
    fix: "Any `leadhand` command starts it, and this page then goes on.",
  },
  refused: { reason: "This address is no longer valid", fix: "Open the page again with `leadhand ui`." },
};

/** @type {(world: World, name: string, subject: string | undefined, page: Child) => View} */
export function frame(world, name, subject, page) {
  const trouble = TROUBLE[connection.state] ?? world.problem;
  const dismiss = () => {
    alert.problem = null;
    redraw();
  };
  return h(
    ".frame",
    {},
    sidebar(world, name, subject),
    h(
      "main",
      { key: `${name}/${subject}`, mounted: () => scrollTo(0, 0) },
      trouble && h(".trouble", { role: "status" }, banner("attention", "alert", problemText(trouble))),
      page,
    ),
    alert.problem &&
      h(
        ".toast",
        { role: "alert" },
        banner(
          "bad",
          "cross",
          problemText(alert.problem),
          button(icon("close"), dismiss, { class: "quiet", "aria-label": "Close" }),
        ),
      ),
  );
}

/** @type {(world: World, name: string, subject: string | undefined) => View} */
function sidebar(world, name, subject) {
  /** @type {(href: string, isCurrent: boolean, glyph: Icon, label: string, ...more: Child[]) => View} */
  const link = (href, isCurrent, glyph, label, ...more) =>
    h(
      "a",
      { key: href, href, "aria-current": isCurrent && "page" },
      icon(glyph),
      h("span.grow.clip", {}, label),
      more,
    );
  const folderLink = (/** @type {Folder} */ folder) => {
    const goals = world.goals.filter((goal) => goal.folder_key === folder.key);
    const running = goals.filter((goal) => goal.state === "running").length;
    const isCurrent = subject === folder.root || goals.some((goal) => goal.id === subject);
    const { state, banner: title } = folder.auto;
    const round =
      state !== "off" &&
      h("span.state", { title }, icon("bolt", state === "active" ? "active" : "attention"));
    const atWork = running > 0 && h("span.count", { title: `${running} running` }, running);
    return link(url`#/folder/${folder.root}`, isCurrent, "folder", baseName(folder.root), round, atWork);
  };
  const waiting = decisions(world, world.goals);
  const isLive = connection.state === "online";
  const keys = Object.entries({ "/": "write", "j k": "move", n: "needs you", o: "overview" });
  return h(
    "nav.sidebar",
    { "aria-label": "Main" },
    h(".brand", {}, h("span.logo", {}, icon("mark")), h("span.name", {}, "leadhand")),
    link("#/", !name, "home", "Overview"),
    link(
      "#/needs",
      name === "needs",
      "inbox",
      "Needs you",
      waiting > 0 && h("span.count.urgent", {}, waiting),
    ),
    h("h2", {}, "Folders"),
    world.folders.toSorted((a, b) => baseName(a.root).localeCompare(baseName(b.root))).map(folderLink),
    h(
      "footer",
      {},
      h(
        ".keys",
        {},
        keys.map(([key, what]) => h("span", {}, h("kbd", {}, key), what)),
      ),
      h("span.live", { class: isLive && "good" }, isLive ? "Live" : "Not connected"),
    ),
  );
}
