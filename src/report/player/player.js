// Shows the frames that the engine recorded. It knows nothing of Kafka's rules: between two
// frames it only slides the clock, and the bars of replicas that are copying.

/**
 * Brokers and partitions are named by their position in the film's lists.
 * @typedef {{id: number, rack: string | null}} BrokerLabel
 * @typedef {{name: string, topic: number}} PartitionLabel
 * @typedef {{state: string, leaders: number, throttle: string | null}} BrokerView
 * @typedef {{row: string, leader: number | null, replicas: number[], isr: number[], adding: number[],
 *   removing: number[]}} PartitionView
 * @typedef {{partition: number, broker: number, percent: number, copying: boolean}} Fill
 * @typedef {{from: number, to: number, rate: string, limit: string | null}} Arrow
 * @typedef {{clock: string, subject: string, text: string}} Line
 * @typedef {{time: number, lines: Line[], brokers: Record<number, BrokerView>, headers: Record<number, string>,
 *   partitions: Record<number, PartitionView>, fills: Fill[], arrows: Arrow[]}} Frame
 * @typedef {{brokers: BrokerLabel[], partitions: PartitionLabel[], frames: Frame[]}} Film
 */

const LANE_HEIGHT = 18;
/** Seconds of playback for the shortest wait between two changes, and what the longest adds. */
const SHORTEST_WAIT = 1.5;
const LONGEST_EXTRA = 6;

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`The page has no #${id}`);
  return found;
}

/**
 * @param {Element} parent
 * @param {string} tag
 */
function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function draw(parent, tag, attributes = {}) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  return parent.appendChild(shape);
}

/**
 * Each frame lists what differs from the one before. This makes every frame whole.
 * @param {Frame[]} frames
 */
function complete(frames) {
  frames.reduce((before, frame) => {
    frame.brokers = { ...before.brokers, ...frame.brokers };
    frame.headers = { ...before.headers, ...frame.headers };
    frame.partitions = { ...before.partitions, ...frame.partitions };
    return frame;
  });
  return frames;
}

/**
 * Where each frame falls in the playback, in seconds.
 * @param {Frame[]} frames
 * @param {number[]} stops
 */
function pace(frames, stops) {
  const waits = stops.slice(1).map((stop, at) => frames[stop].time - frames[stops[at]].time);
  const longest = Math.max(...waits, 1);
  const places = [0];
  waits.forEach((wait, at) => {
    const [from, to] = [stops[at], stops[at + 1]];
    const length = SHORTEST_WAIT + LONGEST_EXTRA * Math.sqrt(wait / longest);
    for (let frame = from + 1; frame <= to; frame += 1) {
      const share = wait > 0 ? (frames[frame].time - frames[from].time) / wait : (frame - from) / (to - from);
      places.push(places[from] + length * share);
    }
  });
  return places;
}

/** @param {number} seconds */
function clockText(seconds) {
  const tenths = seconds < 3600 ? Math.round(seconds * 10) : Math.round(seconds) * 10;
  const [days, hours, minutes] = [tenths / 864000, (tenths / 36000) % 24, (tenths / 600) % 60].map(Math.floor);
  if (days > 0) return `${days}d ${hours}h ${minutes}m`;
  if (hours > 0) return `${hours}h ${minutes}m ${Math.floor((tenths % 600) / 10)}s`;
  return `${minutes > 0 ? `${minutes}m ` : ""}${((tenths % 600) / 10).toFixed(1)}s`;
}

/**
 * Gives each arrow a height at which it overlaps no other. Short ones lie lowest.
 * @param {Arrow[]} arrows
 */
function inLanes(arrows) {
  /** @type {{arrow: Arrow, left: number, right: number, lane: number}[]} */
  const placed = [];
  for (const arrow of [...arrows].sort((a, b) => Math.abs(a.from - a.to) - Math.abs(b.from - b.to))) {
    const [left, right] = [Math.min(arrow.from, arrow.to), Math.max(arrow.from, arrow.to)];
    const crossed = placed.filter((other) => other.left <= right && left <= other.right).map((other) => other.lane);
    let lane = 0;
    while (crossed.includes(lane)) lane += 1;
    placed.push({ arrow, left, right, lane });
  }
  return placed;
}

/** @type {Film} */
const film = JSON.parse(byId("film", HTMLScriptElement).text);
const frames = complete(film.frames);
/** The frames that a step lands on: the first, the last, and those with something to tell. */
const stops = [...frames.keys()].filter((at) => at === 0 || frames[at].lines.length > 0);
if (frames[frames.length - 1].time > frames[stops[stops.length - 1]].time) stops.push(frames.length - 1);
const places = pace(frames, stops);
const total = places[places.length - 1];
const lanes = Math.max(0, ...frames.map((frame) => Math.max(0, ...inLanes(frame.arrows).map(({ lane }) => lane + 1))));

const scrubber = byId("scrubber", HTMLInputElement);
const playButton = byId("play", HTMLButtonElement);
const story = byId("lines", HTMLOListElement);

const boxes = film.brokers.map(({ id, rack }) => {
  const box = add(byId("brokers", HTMLElement), "div");
  box.dataset.broker = String(id);
  add(box, "h3", `Broker ${id}`);
  if (film.brokers.some((broker) => broker.rack !== null)) add(box, "p", `rack ${rack ?? "unknown"}`, "rack");
  const [state, throttle] = [add(box, "p", "", "state"), add(box, "p", "", "throttle")];
  const chips = film.partitions.map(({ name }) => {
    const chip = add(box, "div");
    chip.dataset.partition = name;
    add(add(chip, "span"), "bdi", name);
    return { chip, note: add(chip, "small") };
  });
  return { box, state, throttle, chips };
});

const lines = frames.flatMap((frame, at) =>
  frame.lines.map(({ clock, subject, text }, order) => {
    const item = add(story, "li", "", `about-${subject}`);
    add(item, "time", order === 0 ? clock : "");
    add(item, "span", text);
    item.addEventListener("click", () => pauseAt(places[at]));
    return { item, frame: at };
  }),
);

let position = 0;
let shownFrame = -1;
let shownStop = -1;
/** The number of the animation frame that is awaited, while playing. */
let playing = 0;

/** @param {Frame} frame */
function showBrokers(frame) {
  boxes.forEach(({ box, state, throttle }, at) => {
    const view = frame.brokers[at];
    box.className = `broker ${view.state}`;
    state.textContent =
      view.state === "running" ? `leads ${view.leaders}` : view.state.replace("planned", "not added yet");
    throttle.textContent = view.throttle === null ? "" : `throttle ${view.throttle}`;
    throttle.title = throttle.textContent;
  });
}

/**
 * @param {Frame} frame
 * @param {Frame} next
 * @param {number} share How far the clock is from the one to the other.
 * @param {number} broker
 * @param {number} partition
 */
function percentHeld(frame, next, share, broker, partition) {
  /** @param {Fill} fill */
  const isIt = (fill) => fill.broker === broker && fill.partition === partition;
  const fill = frame.fills.find(isIt);
  if (!fill?.copying || !next.partitions[partition].replicas.includes(broker)) return fill?.percent ?? 100;
  return fill.percent + share * ((next.fills.find(isIt)?.percent ?? 100) - fill.percent);
}

/**
 * @param {Frame} frame
 * @param {Frame} next
 * @param {number} share
 */
function showReplicas(frame, next, share) {
  boxes.forEach(({ chips }, broker) => {
    chips.forEach(({ chip, note }, partition) => {
      /** @type {PartitionView | undefined} */
      const view = frame.partitions[partition];
      if (!view?.replicas.includes(broker)) {
        chip.className = "replica none";
        return;
      }
      const roles = {
        leader: view.leader === broker,
        behind: !view.isr.includes(broker),
        adding: view.adding.includes(broker),
        removing: view.removing.includes(broker),
      };
      const held = Object.entries(roles).flatMap(([role, holds]) => (holds ? [role] : []));
      const percent = percentHeld(frame, next, share, broker, partition);
      chip.className = ["replica", ...held].join(" ");
      chip.title = `${film.partitions[partition].name}: ${held.join(", ") || "in sync"}`;
      chip.style.setProperty("--fill", `${percent}%`);
      note.textContent = (percent < 100 ? `${Math.floor(percent)}%` : "") + (view.replicas[0] === broker ? "★" : "");
    });
  });
}

/** @param {Frame} frame */
function showArrows(frame) {
  const canvas = byId("arrows", SVGSVGElement);
  const floor = lanes * LANE_HEIGHT + 16;
  canvas.replaceChildren();
  canvas.setAttribute("height", String(lanes > 0 ? floor + 1 : 0));
  // The highest is drawn first, so that its stems pass behind the labels of the others.
  for (const { arrow, lane } of inLanes(frame.arrows).sort((a, b) => b.lane - a.lane)) {
    // Arrows leave and arrive at different points of a box, so that their stems stay apart.
    const direction = Math.sign(arrow.to - arrow.from) || -1;
    const shift = direction * (0.22 - (0.4 * lane) / Math.max(lanes, 2));
    const [from, to] = [arrow.from + 0.5 + shift, arrow.to + 0.5 - shift].map((x) => (100 * x) / boxes.length);
    const y = floor - 6 - (lane + 0.6) * LANE_HEIGHT;
    const group = draw(canvas, "g", { "data-flow": `${film.brokers[arrow.from].id}>${film.brokers[arrow.to].id}` });
    draw(group, "title").textContent = arrow.limit === null ? "" : `The limit is ${arrow.limit}.`;
    draw(group, "line", { x1: `${from}%`, y1: floor, x2: `${from}%`, y2: y });
    draw(group, "line", { x1: `${from}%`, y1: y, x2: `${to}%`, y2: y });
    draw(group, "line", { x1: `${to}%`, y1: y, x2: `${to}%`, y2: floor - 6 });
    draw(draw(group, "svg", { x: `${to}%`, y: floor, overflow: "visible" }), "path", { d: "M-5 -9H5L0 0Z" });
    draw(group, "text", { x: `${(from + to) / 2}%`, y: y - 3 }).textContent = arrow.rate;
  }
}

/**
 * @param {Frame} frame
 * @param {Frame} before Rows that differ from this frame's are marked.
 */
function showListing(frame, before) {
  const listing = byId("listing", HTMLElement);
  listing.replaceChildren();
  for (const at of film.partitions.keys()) {
    const row = frame.partitions[at]?.row ?? "";
    add(listing, "span", frame.headers[at] ?? "");
    add(listing, row !== "" && row !== before.partitions[at]?.row ? "mark" : "span", row);
  }
}

/** @param {number} stop */
function showStory(stop) {
  for (const { item, frame } of lines) {
    item.classList.toggle("now", frame === stop);
    item.classList.toggle("ahead", frame > stop);
  }
  const told = lines.find(({ frame }) => frame >= stop) ?? lines[lines.length - 1];
  story.scrollTop = (told?.item.offsetTop ?? 0) - story.clientHeight / 4;
}

/** @param {number} place */
function show(place) {
  position = Math.min(Math.max(place, 0), total);
  const at = places.findLastIndex((start) => start <= position);
  const [frame, next] = [frames[at], frames[Math.min(at + 1, places.length - 1)]];
  const share = position < total ? (position - places[at]) / (places[at + 1] - places[at]) : 0;
  const stop = stops.findLastIndex((stopFrame) => stopFrame <= at);
  const clock = clockText(frame.time + share * (next.time - frame.time));
  byId("clock", HTMLOutputElement).value = clock;
  scrubber.value = String(position);
  scrubber.setAttribute("aria-valuetext", clock);
  showReplicas(frame, next, share);
  if (at !== shownFrame) {
    showBrokers(frame);
    showArrows(frame);
    showListing(frame, frames[stops[Math.max(stop - 1, 0)]]);
  }
  if (stop !== shownStop) showStory(stops[stop]);
  [shownFrame, shownStop] = [at, stop];
}

/** @param {number} place */
function pauseAt(place) {
  cancelAnimationFrame(playing);
  playing = 0;
  playButton.textContent = "Play";
  show(place);
}

function playOrPause() {
  if (playing !== 0) {
    pauseAt(position);
    return;
  }
  let last = performance.now();
  const advance = () => {
    // A tab that was hidden goes on where it was.
    const seconds = Math.min((performance.now() - last) / 1000, 0.25);
    last = performance.now();
    show(position + seconds * Number(byId("speed", HTMLSelectElement).value));
    if (position < total) playing = requestAnimationFrame(advance);
    else pauseAt(total);
  };
  show(position < total ? position : 0);
  playButton.textContent = "Pause";
  playing = requestAnimationFrame(advance);
}

const stopPlaces = stops.map((stop) => places[stop]);
const controls = [
  { id: "first", key: "Home", act: () => pauseAt(0) },
  { id: "back", key: "ArrowLeft", act: () => pauseAt(stopPlaces.findLast((place) => place < position) ?? 0) },
  { id: "play", key: " ", act: playOrPause },
  { id: "next", key: "ArrowRight", act: () => pauseAt(stopPlaces.find((place) => place > position) ?? total) },
  { id: "last", key: "End", act: () => pauseAt(total) },
];
for (const { id, act } of controls) byId(id, HTMLButtonElement).addEventListener("click", act);
scrubber.addEventListener("input", () => pauseAt(scrubber.valueAsNumber));
document.addEventListener("keydown", (event) => {
  const control = controls.find(({ key }) => key === event.key);
  if (!control || event.altKey || event.ctrlKey || event.metaKey || event.target instanceof HTMLSelectElement) return;
  event.preventDefault();
  control.act();
});

byId("stage", HTMLElement).style.setProperty("--brokers", String(boxes.length));
scrubber.max = String(total);
show(0);
