/**
 * What a reader would see wrong with a report: each fault as a sentence.
 * @param {Window} window
 * @param {Document} document
 * @returns {string[]}
 */
// biome-ignore lint/correctness/noUnusedVariables: the test calls it
function layoutFaults(window, document) {
  const faults = [];
  if (document.documentElement.scrollWidth > window.innerWidth) faults.push("the page scrolls sideways");
  const figures = [...document.querySelectorAll("figure")];
  if (figures.length === 0) faults.push("there are no charts");
  for (const figure of figures) {
    const title = figure.querySelector("b")?.textContent;
    faults.push(...chartFaults(figure).map((fault) => `${title}: ${fault}`));
  }
  return faults;
}

/**
 * @param {Element} figure
 * @returns {string[]}
 */
function chartFaults(figure) {
  const faults = [];
  if (!figure.querySelector("[data-tip]")) faults.push("it has no values");
  const frame = figure.getBoundingClientRect();
  const labels = [...figure.querySelectorAll(".plot > span")]
    .map((label) => ({ text: label.textContent, box: label.getBoundingClientRect() }))
    .filter(({ box }) => box.width > 0);
  labels.forEach(({ text, box }, at) => {
    if (box.left < frame.left - 1 || box.right > frame.right + 1) faults.push(`"${text}" sticks out`);
    for (const other of labels.slice(at + 1)) {
      if (overlap(box, other.box)) faults.push(`"${text}" overlaps "${other.text}"`);
    }
  });
  return faults;
}

/**
 * Whether two labels share more than the empty pixels at their edges.
 * @param {DOMRect} a
 * @param {DOMRect} b
 * @returns {boolean}
 */
function overlap(a, b) {
  const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
  const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  return across > 0 && down > 2;
}
