// The inbox's keys. Those that would run code only move the focus to the button, which Enter then presses.
const SCROLLING = ["ArrowDown", "PageDown", "End", " "];
const help = document.getElementById("keys");

// The first card is the open one; calls that were gathered with it follow.
const onCard = (selector) => document.querySelector(`#detail:not([inert]) .approval:first-of-type ${selector}`);

export function listenForKeys(move) {
  const keys = {
    j: () => move(1),
    k: () => move(-1),
    a: () => onCard("[value=approve]")?.focus(),
    p: () => onCard("[data-do=preview]")?.focus(),
    r: () => onCard("[data-do=reject]")?.click(),
    e: () => onCard("[data-do=edit]")?.click(),
    o: () => document.getElementById("open-run")?.click(),
    "?": () => help.showModal(),
  };
  document.getElementById("show-keys").addEventListener("click", keys["?"]);
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || help.open) return;
    if (event.key === "Escape") return document.getElementById("pane").focus();
    // The page itself does not scroll, so until something has the focus these keys would do nothing.
    if (event.target === document.body && SCROLLING.includes(event.key)) document.getElementById("pane").focus();
    if (event.target.matches("textarea, select, input:not([type=checkbox])") || !(event.key in keys)) return;
    event.preventDefault();
    keys[event.key]();
  });
}
