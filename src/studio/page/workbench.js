// The user's work: every version of the scenario, the one that is shown, and the one that is kept beside it.

import { Cancelled, Engine, Forgotten, Problem } from "./engine.js";
import { rate } from "./format.js";
import { randomName } from "./store.js";
import { Viewer, WHOLE } from "./viewer.js";

/** @import {Store} from "./store.js" */
/** @import {Catalogue, Draft, Opened, Output, Overview, Query, Standing, TextFile} from "./types.js" */
/** @import {Side} from "./viewer.js" */

/**
 * @typedef {Opened & {draft: Draft, standing: Standing}} Ground What was opened, which its versions share.
 * @typedef {{id: string, ground: Ground, steps: string[], until: number | null, time: number}} Version
 * @typedef {{tone: "bad" | "warning" | "good", lines: string[], text?: string}} Notice
 */

const MOST_VERSIONS = 200;

/** @returns {Standing} */
export const freshStanding = (part = 0) => ({ part, hints: 0, guess: null, solved: false });

export class Workbench {
  /** @type {Version[]} */
  history = [];
  at = -1;
  /** @type {Version | null} */
  kept = null;
  /** @type {Catalogue} */
  catalogue = { lessons: [], examples: [], policies: [] };
  /** For the moves that are started next. Empty for none. */
  throttle = "";
  /** `light`, `dark`, or empty for the system's. */
  theme = "";
  /** The terminal's files and variables, what it has shown, and what has been typed. */
  shell = { desk: {}, log: /** @type {Output[]} */ ([]), typed: /** @type {string[]} */ ([]) };
  /** @type {Notice | null} */
  notice = null;
  /** @type {(() => import("./dom.js").Child) | null} */
  dialog = null;
  /** @type {Store | null} */
  store = null;
  /** @type {import("./live.js").Live | null} */
  live = null;
  /** The tasks that have yet to end. */
  tasks = 0;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** @type {Map<string, Promise<unknown>>} */
  #recording = new Map();
  /** @type {unknown[]} */
  #savedView = [];

  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
    this.engine = new Engine(changed);
    this.viewer = new Viewer(changed, (error) => this.fail(error));
    this.viewer.extend = (through) => this.attempt(() => this.showThrough(through));
  }

  get version() {
    return this.history[this.at];
  }

  /** @param {Partial<Pick<Workbench, "notice" | "dialog" | "throttle" | "theme">>} news */
  set(news) {
    Object.assign(this, news);
    this.changed();
  }

  /** @param {unknown} error */
  fail(error) {
    if (error instanceof Cancelled) return;
    if (!(error instanceof Problem)) return reportError(error);
    const text = error.text?.includes("-->") ? error.text : undefined;
    this.set({ notice: { tone: "bad", lines: text ? [] : [error.message, error.remedy], text } });
  }

  /**
   * Does what the user has asked for once what they asked for earlier is done, and tells them if it fails.
   * @param {() => Promise<unknown>} task
   */
  attempt(task) {
    this.tasks++;
    this.set({ notice: null });
    this.#queue = this.#queue
      .then(task)
      .catch((error) => this.fail(error))
      .finally(() => {
        this.tasks--;
        this.changed();
      });
    return this.#queue;
  }

  /**
   * @param {object} question
   * @param {Version} version
   */
  ask(question, version = this.version) {
    return this.#withRun(version, { ask: { run: version.id, question } });
  }

  /**
   * Has the run recorded first, if the engine does not have it.
   * @param {Version} version
   * @param {object} request
   * @returns {Promise<any>}
   */
  async #withRun(version, request) {
    const { id, ground, steps, until } = version;
    try {
      return await this.engine.ask(request);
    } catch (error) {
      if (!(error instanceof Forgotten)) throw error;
    }
    const record = () => this.engine.ask({ record: { run: id, draft: { ...ground.draft, steps, until } } });
    this.#recording.set(id, this.#recording.get(id) ?? record().finally(() => this.#recording.delete(id)));
    await this.#recording.get(id);
    return this.#withRun(version, request);
  }

  /** @param {number} through */
  showThrough(through) {
    return this.#show(this.version, through);
  }

  /**
   * The picture changes only once all of it is at hand.
   * @param {Version} version
   * @param {number} through
   */
  async #show(version, through, { time, scope } = { time: this.viewer.clock.time, scope: this.viewer.scope }) {
    const { part } = version.ground.standing;
    const versions = this.kept ? [version, this.kept] : [version];
    /** @type {Overview[]} */
    const overviews = [];
    for (const shown of versions) overviews.push(await this.ask({ overview: { through } }, shown));
    const longest = { through: Math.max(...overviews.map((overview) => overview.through)) };
    /** @type {Side[]} */
    const sides = [];
    for (const [at, shown] of versions.entries()) {
      const isShort = overviews[at].through < longest.through;
      const overview = isShort ? await this.ask({ overview: longest }, shown) : overviews[at];
      /** @param {Query} query */
      const frameAt = (query) =>
        this.ask({ frame: query }, shown).catch((error) => {
          // This run may lack the topic or the broker that has been opened.
          if (error instanceof Problem) return this.ask({ frame: { ...query, ...WHOLE } }, shown);
          throw error;
        });
      const query = { ...scope, time, told: null, part };
      sides.push({ overview, frameAt, query, frame: await frameAt(query) });
    }
    Object.assign(this.viewer, { part, scope });
    this.viewer.show(sides);
    if (time !== this.viewer.clock.time) this.viewer.clock.seek(time);
  }

  /**
   * @param {Version} version
   * @param {() => void} become Is called if the version can be shown.
   */
  async #goTo(version, become, time = version.time) {
    const isNewGround = version.ground !== this.version?.ground;
    this.viewer.clock.pause();
    await this.#show(version, time + 60, { time, scope: isNewGround ? WHOLE : this.viewer.scope });
    this.viewer.clock.seek(time);
    if (isNewGround) this.viewer.selection = null;
    become();
    this.saveWork();
  }

  /**
   * Makes a new version. It must be called in a task.
   * @param {Partial<Version>} news
   */
  change(news) {
    const version = { ...this.version, time: this.viewer.clock.time, ...news, id: randomName() };
    return this.#goTo(version, () => {
      this.history = [...this.history.slice(0, this.at + 1), version].slice(-MOST_VERSIONS);
      this.at = this.history.length - 1;
    });
  }

  /**
   * The version with these steps after its own. A time limit that would leave them out is lifted.
   * @param {string[]} steps
   * @param {number} time
   */
  withSteps(steps, time, earlier = this.version.steps) {
    const { until } = this.version;
    return { steps: [...earlier, ...steps], until: until !== null && until <= time ? null : until, time };
  }

  /**
   * Takes a step at the clock's time, and plays what comes of it.
   * @param {object} action As in a scenario file.
   * @param {(step: Record<string, unknown>) => boolean} [replaces] Which last step of the same time it replaces.
   */
  act(action, replaces) {
    this.viewer.clock.pause();
    return this.attempt(() => this.#act(action, replaces));
  }

  /**
   * @param {object} action
   * @param {(step: Record<string, unknown>) => boolean} [replaces]
   */
  async #act(action, replaces) {
    const { clock } = this.viewer;
    clock.pause();
    const [at, { steps }] = [clock.time, this.version];
    const last = replaces && JSON.parse(steps.at(-1) ?? "{}");
    const earlier = last?.at === at && replaces?.(last) ? steps.slice(0, -1) : steps;
    const refusals = () =>
      clock.entries.filter((it) => it.time === at && it.subject === "refusal").map((it) => it.text);
    const known = refusals().length;
    await this.change(this.withSteps([JSON.stringify({ at, ...action })], at, earlier));
    const lines = refusals().slice(known);
    if (lines.length > 0) this.notice = { tone: "warning", lines };
    const { end } = this.viewer.sides[0].overview;
    if (end > at && !replaces && !matchMedia("(prefers-reduced-motion)").matches) clock.play(end);
  }

  /** @param {-1 | 1} by */
  travel(by) {
    return this.attempt(async () => {
      const [from, to] = [this.version, this.history[this.at + by]];
      // Undoing returns to the moment of what is undone.
      const time = by < 0 && to?.ground === from.ground ? Math.min(from.time, this.viewer.clock.time) : to?.time;
      if (to) await this.#goTo(to, () => Object.assign(this, { at: this.at + by }), time);
    });
  }

  toggleKept() {
    return this.attempt(async () => {
      this.kept = this.kept ? null : this.version;
      this.viewer.clock.pause();
      await this.showThrough(this.viewer.clock.time);
      this.saveWork();
    });
  }

  /**
   * @param {() => Promise<TextFile[]> | TextFile[]} read
   * @param {Record<string, string>} [options] What an import is to take for what Kafka's tools do not print.
   */
  open(read, options) {
    return this.attempt(async () => this.load(await read(), options));
  }

  /**
   * @param {TextFile[]} files
   * @param {Record<string, string>} options
   */
  async load(files, options = {}) {
    const shown = this.viewer.sides.length > 0 ? this.version : null;
    const open = { files, options, run: shown?.id };
    await this.adopt(await (shown ? this.#withRun(shown, { open }) : this.engine.ask({ open })));
  }

  /** @param {Opened} opened */
  async adopt(opened) {
    const { draft, plan, start, summary, warnings } = opened;
    if (draft) {
      const ground = { ...opened, draft, plan: null, standing: freshStanding() };
      if (draft.lesson) this.kept = null;
      await this.change({ ground, steps: draft.steps, until: draft.until, time: start });
      const inForce = this.viewer.sides[0].frame?.brokers.map((it) => it.meters.leader_throttle).find(Boolean);
      // The lessons' clusters are small.
      this.throttle = inForce ? rate(inForce[1]) : draft.lesson ? "10 MB/s" : "50 MB/s";
      this.shell = { ...this.shell, desk: {}, log: [] };
    }
    const lines = [...summary, ...warnings];
    this.set({
      dialog: null,
      notice: lines.length > 0 ? { tone: warnings.length > 0 ? "warning" : "good", lines } : null,
    });
    if (plan) await this.#act({ reassign: { plan, throttle: this.throttle || undefined } });
  }

  /**
   * Takes up what was stored, and gives the address of the studio that stored it.
   * @param {Store} store
   * @returns {Promise<string | undefined>}
   */
  async restore(store) {
    const { work, view } = await store.load();
    this.store = store;
    if (!work) return;
    Object.assign(this, { history: work.history, at: work.at, kept: work.kept }, view?.bench);
    Object.assign(this.viewer, view?.viewer).clock.time = view?.time ?? this.version.time;
    if (work.address === location.pathname) this.saveWork();
    return work.address;
  }

  saveWork() {
    const { history, at, kept } = this;
    this.#save("work", { history, at, kept, address: location.pathname });
    this.saveView();
  }

  saveView() {
    const [{ throttle, theme, shell }, { scope, selection, measure, panes, clock }] = [this, this.viewer];
    const view = { bench: { throttle, theme, shell }, viewer: { scope, selection, measure, panes }, time: clock.time };
    const parts = [...Object.values(view.bench), ...Object.values(view.viewer), view.time, this.version];
    if (parts.some((part, at) => part !== this.#savedView[at])) this.#save("view", view);
    this.#savedView = parts;
  }

  /**
   * @param {import("./store.js").Shelf} shelf
   * @param {unknown} value
   */
  #save(shelf, value) {
    this.store?.save(shelf, value).catch((error) => this.loseStore(error));
  }

  /** @param {unknown} error */
  loseStore(error) {
    this.store = null;
    const lines = [
      `this browser does not store the work (${error})`,
      "download the scenario before you leave the page",
    ];
    this.set({ notice: { tone: "warning", lines } });
  }
}
