// Follows the cluster of `brokersim serve`: the steps that its clients take, and its clock.

/** @import {Version, Workbench} from "./workbench.js" */

const EVERY = 250;

export class Live {
  isOn = false;
  /** @type {string[]} What the clients have done. */
  #steps = [];
  /** @type {{version: Version, time: number} | null} What was last shown. If that has changed, the user has taken over. */
  #shown = null;
  #isLooping = false;

  /**
   * @param {Workbench} bench
   * @param {Version["ground"]} ground What the server started from.
   */
  constructor(bench, ground) {
    this.bench = bench;
    this.ground = ground;
  }

  async toggle() {
    [this.isOn, this.#shown] = [!this.isOn, null];
    this.bench.viewer.clock.pause();
    this.bench.changed();
    if (this.#isLooping) return;
    this.#isLooping = true;
    while (this.isOn) {
      await this.#catchUp().catch(() => this.#end());
      await new Promise((resolve) => setTimeout(resolve, EVERY));
    }
    this.#isLooping = false;
  }

  #end() {
    this.isOn = false;
    this.bench.set({
      notice: { tone: "warning", lines: ["the rehearsal has ended, and its verdict is in the terminal"] },
    });
  }

  async #catchUp() {
    const { bench, ground } = this;
    const { clock } = bench.viewer;
    /** @type {{time: number, steps: string[]}} */
    const { time, steps } = await (await fetch(`live/${this.#steps.length}`)).json();
    this.#steps = this.#steps.concat(steps);
    const isTakenOver = this.#shown && (this.#shown.version !== bench.version || this.#shown.time !== clock.time);
    if (isTakenOver || !this.isOn) {
      this.isOn = false;
      return bench.changed();
    }
    if (steps.length > 0 || !this.#shown) {
      const news = { ground, steps: [...ground.draft.steps, ...this.#steps], until: ground.draft.until, time };
      await bench.attempt(() => bench.change(news));
    } else if (time > clock.through) {
      await bench.attempt(() => bench.showThrough(time * 1.25));
    }
    clock.seek(Math.min(time, clock.through));
    this.#shown = { version: bench.version, time: clock.time };
  }
}
