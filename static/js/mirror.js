// The copy of a textarea's text that shows through it. Every line is there, so that both wrap alike, but only
// those near the screen get colours and a number: with all of 2,000 coloured, each key took several frames.
import { colouredLines } from "./python.js";
import { parse } from "./requests.js";

const MARGIN_LINES = 100;
const dressers = new WeakMap();

const plain = (line) => line.replace(/<[^>]*>/g, "");

export function mirror() {
  const copy = Object.assign(document.createElement("div"), { className: "code", ariaHidden: "true" });
  const rows = copy.children;
  let drawn = [];
  let dressed = new Set();

  // Redraws only the stretch of lines that differs.
  function draw(code) {
    const lines = colouredLines(code);
    const most = Math.min(lines.length, drawn.length);
    let head = 0, tail = 0;
    while (head < most && lines[head] === drawn[head]) head++;
    while (tail < most - head && lines.at(-1 - tail) === drawn.at(-1 - tail)) tail++;
    for (const row of [...rows].slice(head, drawn.length - tail)) row.remove();
    const added = lines.slice(head, lines.length - tail).map((line) => `<div class="line">${plain(line)}</div>`);
    copy.insertBefore(parse(added.join("")), rows[head] ?? null);
    drawn = lines;
    dress();
  }

  function firstBelow(y) {
    let low = 0, high = rows.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (rows[middle].getBoundingClientRect().bottom < y) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function dress() {
    const end = Math.min(rows.length, firstBelow(innerHeight) + MARGIN_LINES);
    const near = new Set();
    for (let place = Math.max(0, firstBelow(0) - MARGIN_LINES); place < end; place++) {
      const row = rows[place];
      near.add(row);
      if (!dressed.delete(row)) row.innerHTML = drawn[place];
      if (row.dataset.line !== String(place + 1)) row.dataset.line = place + 1;
    }
    for (const row of dressed) {
      row.replaceChildren(row.textContent);
      delete row.dataset.line;
    }
    dressed = near;
  }

  dressers.set(copy, dress);
  return { copy, draw };
}

function dressAll() {
  for (const copy of document.querySelectorAll(".editor > .code")) dressers.get(copy)();
}

addEventListener("scroll", dressAll, { capture: true, passive: true });
addEventListener("resize", dressAll);
