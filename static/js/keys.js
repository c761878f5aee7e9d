// The inbox's keys. Those that would run code only move the focus to the button, which Enter then presses.
//
// Text is never taken for keys. From the first sign that someone is typing, whatever they type outside a field
// is dropped, until they press Esc or Tab, click, or send the text.
import { isTextField } from "./steady.js";

const SCROLLING = ["ArrowDown", "PageDown", "End", " "];
const [help, pane, keysOff] = ["keys", "pane", "keys-off"].map((id) => document.getElementById(id));
let typing = false;
let aimed = null; // The button that a key moved the focus to.

// The first card is the open one; other requests of its script follow.
const onCard = (selector) => document.querySelector(`#detail:not([inert]) .approval:first-of-type ${selector}`);

function setTyping(now) {
  typing = now;
  keysOff.hidden = true;
}

// A button that has only just appeared is not the one that the key was meant for.
function aimAt(selector) {
  aimed = onCard(`${selector}:not([aria-disabled], :disabled)`);
  aimed?.focus();
}

// Text follows, also when the card has not arrived or has no such field.
function openField(action) {
  onCard(`[data-do=${action}]`)?.click();
  setTyping(true);
}

function drop(event) {
  event.preventDefault();
  typing = true;
  keysOff.hidden = false;
  pane.focus();
}

export function listenForKeys(move) {
  const keys = {
    j: () => move(1),
    k: () => move(-1),
    a: () => aimAt("[value=approve]"),
    p: () => aimAt("[data-do=preview]"),
    r: () => openField("reject"),
    e: () => openField("edit"),
    o: () => document.getElementById("open-run")?.click(),
    "?": () => help.showModal(),
  };
  document.getElementById("show-keys").addEventListener("click", keys["?"]);
  document.addEventListener("pointerdown", () => setTyping(false));
  document.addEventListener("focusin", ({ target }) => isTextField(target) && setTyping(true));
  document.addEventListener("click", ({ target }) => target.closest("[data-decides]") && setTyping(false));
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (key === "Escape") pane.focus();
    if (key === "Escape" || key === "Tab") return setTyping(false);
    if (isTextField(target)) return setTyping(true);
    if (target.matches("select")) return;
    if (typing && (key.length === 1 || key === "Enter")) return drop(event);
    if (key in keys) {
      event.preventDefault();
      keys[key]();
    } else if (key === " " ? target === aimed : key.length === 1) {
      drop(event);
    } else if (target === document.body && SCROLLING.includes(key)) {
      pane.focus(); // The page itself does not scroll.
    }
  });
}
