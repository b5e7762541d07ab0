// The top of the page: what is open, its verdict, and what concerns the work as a whole.

import { h } from "./dom.js";
import { share } from "./files.js";
import { button, iconButton } from "./icons.js";
import { awaitsGuess } from "./lesson.js";
import { lessonsDialog, openDialog } from "./library.js";
import { verdictPill } from "./verdict.js";

/** @import {Workbench} from "./workbench.js" */

/** @param {Workbench} bench */
function switchTheme(bench) {
  const isDark = (bench.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
  bench.set({ theme: isDark ? "light" : "dark" });
}

/** @param {Workbench} bench */
export function header(bench) {
  const { viewer, live } = bench;
  const run = bench.version && viewer.sides[0]?.overview;
  const showVerdict = () => viewer.set({ panes: { ...viewer.panes, side: "Verdict" } });
  const keep = "Keep this run, change something, and see both side by side";
  return h(
    "header.top",
    null,
    h("b.brand", null, "brokersim"),
    h("div.title", null, h("h1", { title: run?.name }, run?.name || "Studio"), h("p", null, run?.subject)),
    run?.steps.length > 0 &&
      !awaitsGuess(bench) &&
      h("button.link.judged", { title: "Why?", onclick: showVerdict }, verdictPill(run)),
    h(
      "div.buttons",
      null,
      live && button("play", "Live", () => live.toggle(), { "aria-pressed": live.isOn, title: "Follow the rehearsal" }),
      iconButton("undo", "Undo", () => bench.travel(-1), { "aria-disabled": bench.at <= 0 }),
      iconButton("redo", "Redo", () => bench.travel(1), { "aria-disabled": bench.at + 1 >= bench.history.length }),
      button("book", "Lessons", () => bench.set({ dialog: () => lessonsDialog(bench) })),
      button("open", "Open", () => bench.set({ dialog: () => openDialog(bench) })),
      button("compare", "Compare", () => bench.toggleKept(), {
        disabled: !run,
        "aria-pressed": bench.kept !== null,
        title: keep,
      }),
      button("download", "Share", () => bench.attempt(() => share(bench)), { disabled: !run }),
      iconButton("theme", "Light or dark", () => switchTheme(bench)),
    ),
  );
}
