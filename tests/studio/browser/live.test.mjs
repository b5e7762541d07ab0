// The studio of `brokersim serve --studio`.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { BROKERSIM, launch, visit } from "./harness.mjs";

test("the page follows the clients until the user takes over, and again when asked to", async (context) => {
  const flags = ["serve", "tests/data/transcripts/4.3/cluster.json", "--speed", "0", "--studio"];
  const server = spawn(BROKERSIM, flags, { stdio: ["ignore", "pipe", "ignore"] });
  const browser = await launch();
  context.after(() => [server.kill(), browser.close()]);
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const [address, url] = [(await lines.next()).value, (await lines.next()).value];
  const ctl = (order) => execFileSync(BROKERSIM, ["ctl", "--server", address, ...order.split(" ")]);
  const studio = await visit(browser, url);
  const shows = (time) => studio.page.locator("#clock", { hasText: time }).waitFor().then(studio.idle);
  const isLive = (is) => studio.page.locator(`button[aria-pressed=${is}]`, { hasText: "Live" }).waitFor();

  await isLive(true);
  ["crash 1", "sleep 10m"].map(ctl);
  await shows("10m");
  assert.match((await studio.replicas("orders-0")).join(), /2: leader/);

  await studio.key("Home");
  await isLive(false);
  ["start 1", "sleep 2h"].map(ctl);
  await studio.press("Live");
  await shows("2h");
  assert.match((await studio.replicas("orders-0")).join(), /1: in sync/);
  if (process.env.SCREENSHOT) await studio.page.screenshot({ path: process.env.SCREENSHOT });
  await studio.close();
});
