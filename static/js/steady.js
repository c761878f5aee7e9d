// Live updates must not change what a reviewer is about to press, or lose what they typed.
const GUARD_MS = 700;
const hasMouse = matchMedia("(hover: hover)");
const waiting = new Map(); // A card's form, to the update that was put off.
const guards = new WeakMap();

export const underPointer = (element) => hasMouse.matches && element.matches(":hover");

export function formInUse() {
  const forms = [...document.querySelectorAll("form.decision:has([data-decides])")];
  return forms.find(underPointer) ?? forms.find((form) => form.contains(document.activeElement));
}

// Makes a change while the card in use stays where it is. A decision button that has appeared or moved
// all the same takes no click for a moment.
export function steadily(change, scroller = document.scrollingElement) {
  const top = (element) => element.getBoundingClientRect().top;
  const buttons = () => [...document.querySelectorAll("[data-decides]")];
  const before = new Map(buttons().map((button) => [button, top(button)]));
  const anchor = formInUse();
  const anchorTop = anchor && top(anchor);
  change();
  if (anchor?.isConnected) scroller.scrollTop += top(anchor) - anchorTop;
  for (const button of buttons()) {
    if (!(Math.abs(before.get(button) - top(button)) < 2)) guard(button);
  }
}

function guard(button) {
  button.ariaDisabled = "true";
  clearTimeout(guards.get(button));
  guards.set(button, setTimeout(() => (button.ariaDisabled = null), GUARD_MS));
}

// A key press goes to the focused button wherever that has moved, so only clicks are held back.
document.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("[data-decides][aria-disabled]")) event.preventDefault();
});

function mustStay(form) {
  if ("decided" in form.dataset) return false;
  return hasDraft(form) || form.matches("[data-busy], [data-refused], [data-rewritten]") || underPointer(form);
}

export const hasDraft = (root) => [...root.querySelectorAll("textarea:not([data-decided] *)")].some(isChanged);
export const isChanged = (field) => field.value !== field.defaultValue.replace(/\r\n?/g, "\n");

document.addEventListener("part:leaving", (event) => {
  const form = event.target.querySelector("form.decision:has([data-decides])");
  if (!form) return;
  // Someone else's edit is never swapped in beneath the same Approve button.
  const next = event.detail.incoming?.querySelector("form:has([data-decides]) [name=digest]");
  if (next && next.value !== form.elements.digest.value) form.dataset.rewritten = "";
  if (!mustStay(form)) return;
  event.preventDefault();
  waiting.set(form, event.detail.apply);
  if (!("busy" in form.dataset)) markStale(form);
});

function markStale(form) {
  form.dataset.stale = "";
  form.querySelector("[data-stale-notice]").hidden = false;
  for (const button of form.querySelectorAll(".actions button")) button.disabled = true;
}

// Applies the update that a form was spared, unless it still has reason to stay.
export function catchUp(form, { force = false } = {}) {
  if (!waiting.has(form)) return;
  if (!force && mustStay(form)) return markStale(form);
  const apply = waiting.get(form);
  waiting.delete(form);
  steadily(apply);
}

document.addEventListener("pointerover", () => {
  for (const form of waiting.keys()) if (!mustStay(form)) catchUp(form);
});
