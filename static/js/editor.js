// A Python editor: a transparent textarea over a coloured copy of its text. The browser keeps doing
// selection, undo and input methods, and nothing needs inline styles, which the site's policy forbids.
import { mirror } from "./mirror.js";

const INDENT = "    ";

export function attach(field) {
  const { copy, draw: drawCopy } = mirror();
  field.before(copy);

  function draw() {
    drawCopy(field.value);
    field.scrollTop = 0;
    markFaults([]);
  }

  function markFaults(numbers) {
    for (const row of copy.querySelectorAll(".faulty")) row.classList.remove("faulty");
    for (const number of numbers) copy.children[number - 1]?.classList.add("faulty");
  }

  function goTo(number) {
    const offset = field.value.split("\n").slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
    field.setSelectionRange(offset, offset);
    field.focus({ preventScroll: true });
    copy.children[number - 1]?.scrollIntoView({ block: "center" });
  }

  field.addEventListener("input", draw);
  field.addEventListener("keydown", (event) => {
    if (!event.isComposing && !event.ctrlKey && !event.metaKey && !event.altKey && handleKey(field, event)) {
      event.preventDefault();
    }
  });
  field.setSelectionRange(0, 0);
  draw();
  return { markFaults, goTo };
}

function handleKey(field, { key, shiftKey }) {
  const { value, selectionStart: start, selectionEnd: end } = field;
  const lineStart = start && value.lastIndexOf("\n", start - 1) + 1;
  const before = value.slice(lineStart, start);
  if (key === "Escape") {
    field.form.querySelector(".controls").focus({ preventScroll: true });
  } else if (key === "Enter") {
    type(`\n${before.match(/^\s*/)[0]}${/[:([{]\s*$/.test(before) ? INDENT : ""}`);
  } else if (key === "Tab" && !shiftKey && start === end) {
    type(INDENT.slice(before.length % INDENT.length));
  } else if (key === "Tab") {
    shiftLines(field, lineStart, shiftKey);
  } else if (key === "Backspace" && start === end && /^( {4})+$/.test(before)) {
    field.setSelectionRange(start - INDENT.length, end);
    type("");
  } else {
    return false;
  }
  return true;
}

function shiftLines(field, from, outwards) {
  const { value, selectionStart: start, selectionEnd: end } = field;
  const to = `${value}\n`.indexOf("\n", end > start ? end - 1 : end);
  const lines = value.slice(from, to);
  const shifted = lines.split("\n").map((line) => (outwards ? line.replace(/^( {1,4}|\t)/, "") : line && INDENT + line)).join("\n");
  if (shifted === lines) return;
  field.setSelectionRange(from, to);
  type(shifted);
  const caret = Math.max(from, start + shifted.length - lines.length);
  field.setSelectionRange(...(start === end ? [caret, caret] : [from, from + shifted.length]));
}

// The only way to change a textarea that keeps its undo history.
function type(text) {
  document.execCommand(text ? "insertText" : "delete", false, text);
}
