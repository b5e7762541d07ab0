// The studio's page: its layout, and what it opens first.

import { moveReplica, remedy, toolbar } from "./actions.js";
import { charts } from "./charts.js";
import { h, mount } from "./dom.js";
import { isServed, Problem } from "./engine.js";
import { capital, prose, clock as reading } from "./format.js";
import { header } from "./header.js";
import { button, iconButton } from "./icons.js";
import { inspector } from "./inspector.js";
import { lesson } from "./lesson.js";
import { openFiles } from "./library.js";
import { unpack } from "./link.js";
import { listing } from "./listing.js";
import { Live } from "./live.js";
import { picture } from "./picture.js";
import { stepList } from "./steps.js";
import { Store } from "./store.js";
import { story } from "./story.js";
import { terminal } from "./terminal.js";
import { realCommand, transport } from "./transport.js";
import { verdict, verdictPill } from "./verdict.js";
import { Workbench } from "./workbench.js";

/** @import {Frame} from "./types.js" */
/** @import {Side} from "./viewer.js" */

/**
 * @param {Side} side
 * @param {number} at
 */
function half({ overview, frame }, at) {
  const isSame = at === 0 && bench.kept === bench.version;
  const takes = overview.figures.slice(0, 2).map(({ label, value }) => `${label} ${value}`);
  const facts = isSame ? "Now act on the cluster, or edit a step." : [verdictPill(overview), takes.join(". ")];
  const title = at === 0 ? "This run" : "Kept";
  return h(
    "section.half",
    { "aria-label": title },
    h("header", null, h("h2", null, title), facts),
    frame && picture(viewer, frame, at === 0, at === 0 && remedy(bench, frame)),
  );
}

/** @param {Frame} frame */
function workplace(frame) {
  const [{ overview }, kept] = viewer.sides;
  const isBusy = viewer.isBehind || viewer.clock.goal !== null || bench.tasks > 0;
  return [
    lesson(bench, frame),
    h(
      "main",
      null,
      toolbar(bench, frame),
      h(
        "div.scene",
        { class: kept && "halves", "aria-busy": isBusy },
        kept ? viewer.sides.map(half).reverse() : picture(viewer, frame, true, remedy(bench, frame)),
      ),
      realCommand(viewer),
      transport(viewer),
      viewer.tabs("dock", {
        Charts: () => charts(viewer),
        Terminal: () => terminal(bench),
        Partitions: () => listing(viewer, frame),
      }),
    ),
    h(
      "aside",
      null,
      inspector(bench, frame),
      viewer.tabs("side", {
        Story: () => story(viewer.clock),
        Steps: () => stepList(bench, bench.version, overview),
        Verdict: () => verdict(overview, kept?.overview, bench.version.ground.warnings),
      }),
    ),
  ];
}

function messages() {
  const { notice, engine } = bench;
  const sentence = (/** @type {string} */ text) => h("p", null, prose(capital(text) + (/[.?]$/.test(text) ? "" : ".")));
  const progress = engine.progress === null ? "Working…" : `Simulating: at ${reading(engine.progress)}`;
  return h(
    "div.messages",
    null,
    notice &&
      h(
        `div.notice.${notice.tone}`,
        { role: "alert" },
        h("div", null, notice.lines.map(sentence), notice.text && h("pre", null, notice.text)),
        iconButton("close", "Dismiss", () => bench.set({ notice: null })),
      ),
    engine.slow.size > 0 &&
      h(
        "div.notice.working",
        null,
        h("progress", { "aria-label": "Working" }),
        h("p", null, progress),
        button(null, "Cancel", () => engine.cancel()),
      ),
  );
}

/** A modal dialog shuts out the rest of the page, so the messages go into it. */
function dialog() {
  const close = () => bench.set({ dialog: null });
  const ref = (/** @type {HTMLDialogElement} */ element) => {
    element.ariaLabel = element.querySelector("h2")?.textContent ?? null;
    if (bench.dialog && !element.open) element.showModal();
    else if (!bench.dialog && element.open) element.close();
  };
  const onclose = (/** @type {Event} */ event) => /** @type {HTMLDialogElement} */ (event.target).open || close();
  const content = bench.dialog && [
    h("div", { key: bench.dialog }, bench.dialog()),
    iconButton("close", "Close", close),
    messages(),
  ];
  return [h("dialog", { closedby: "any", ref, onclose }, content), !bench.dialog && messages()];
}

function page() {
  const frame = bench.version && viewer.sides[0]?.frame;
  document.documentElement.style.colorScheme = bench.theme;
  if (frame && viewer.clock.goal === null && bench.tasks === 0) bench.saveView();
  const nothing = bench.tasks === 0 && h("p.empty", null, "Nothing is open. Choose a lesson, or open a file.");
  return [header(bench), dialog(), frame ? workplace(frame) : nothing];
}

/** Opens what the address names after its `#`, and says whether it names anything. */
async function followLink() {
  const [, kind, name] = /^#(files|lesson|example)=(.*)$/.exec(location.hash) ?? [];
  if (!kind) return false;
  // From here on the work is the user's own, and a reload must not replace it.
  history.replaceState(null, "", location.pathname);
  const found = bench.catalogue[kind === "lesson" ? "lessons" : "examples"].find((it) => it.name === name);
  if (kind !== "files" && !found) {
    throw new Problem({ cause: `there is no ${kind} \`${name}\``, remedy: "choose one under Lessons or Open" });
  }
  await bench.load(found ? [found] : await unpack(name));
  return true;
}

async function start() {
  const restored = Store.open()
    .then((store) => bench.restore(store))
    .catch((error) => bench.loseStore(error));
  bench.catalogue = await bench.engine.ask({ catalogue: {} });
  const address = await restored;
  if (await followLink().catch((error) => bench.fail(error))) return;
  const given = isServed && address !== location.pathname && (await (await fetch("given.json")).json());
  if (given) await bench.adopt(given);
  else if (bench.version) await bench.showThrough(viewer.clock.time);
  else await bench.load([bench.catalogue.lessons[0]]);
  if (!bench.version.ground.live || !(given || address === location.pathname)) return;
  bench.live = new Live(bench, bench.version.ground);
  bench.live.toggle();
}

const bench = new Workbench(mount(page));
const { viewer } = bench;
viewer.move = (partition, from, to) => moveReplica(bench, partition, from, to);
bench.attempt(start);

addEventListener("hashchange", () => bench.attempt(followLink));
addEventListener("pagehide", () => bench.saveView());
addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer?.files.length) openFiles(bench, [...event.dataTransfer.files]);
});
addEventListener("keydown", (event) => {
  const isTyping = /** @type {Element} */ (event.target).closest("input:not([type=range]), textarea, dialog");
  if (isTyping || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
  event.preventDefault();
  bench.travel(event.shiftKey ? 1 : -1);
});
