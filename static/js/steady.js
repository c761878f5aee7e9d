// Live updates must not change what a reviewer is about to press, or lose what they typed.
import { showProblem } from "./requests.js";

const GUARD_MS = 700;
const hasMouse = matchMedia("(hover: hover)");
const waiting = new Map(); // A card's form, to the update that was put off.
const guardedUntil = new WeakMap();

export const underPointer = (element) => hasMouse.matches && element.matches(":hover");

export const isTextField = (element) => element.matches("textarea, input:not([type=checkbox], [type=radio])");

export function formInUse() {
  const forms = [...document.querySelectorAll("form.decision:has([data-decides])")];
  return forms.find(underPointer) ?? forms.find((form) => form.contains(document.activeElement));
}

// Makes a change while the card in use stays where it is. A button that decides, starts or cancels something,
// and has appeared or moved all the same, takes no click for a moment. One with an id is the same when redrawn.
export function steadily(change, scroller = document.scrollingElement) {
  const top = (element) => element.getBoundingClientRect().top;
  const buttons = () => [...document.querySelectorAll("[data-decides]")];
  const place = (button) => ({ box: button.getBoundingClientRect(), until: guardedUntil.get(button) });
  const before = new Map(buttons().map((button) => [button.id || button, place(button)]));
  const anchor = formInUse();
  const anchorTop = anchor && top(anchor);
  change();
  if (anchor?.isConnected) scroller.scrollTop += top(anchor) - anchorTop;
  for (const button of buttons()) {
    const was = before.get(button.id || button), { box } = place(button);
    const stayed = was && Math.hypot(was.box.x - box.x, was.box.y - box.y) < 2;
    guard(button, stayed ? was.until : performance.now() + GUARD_MS);
  }
}

function guard(button, until) {
  if (!(until > performance.now()) || until === guardedUntil.get(button)) return;
  guardedUntil.set(button, until);
  button.ariaDisabled = "true";
  setTimeout(() => until === guardedUntil.get(button) && (button.ariaDisabled = null), until - performance.now());
}

// A key press goes to the focused button wherever that has moved, so only clicks are held back.
document.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("[data-decides][aria-disabled]")) event.preventDefault();
}, true);

function mustStay(form) {
  if ("decided" in form.dataset) return false;
  return isBeingAnswered(form) || form.matches("[data-busy], [data-refused], [data-rewritten]") || underPointer(form);
}

// A field that is open but still empty counts: the first key may be on its way.
export function isBeingAnswered(form) {
  const field = form.querySelector(":focus");
  const opened = form.querySelector(":is([data-rejection], [data-fields]):not([hidden]), dialog[open]");
  return hasDraft(form) || Boolean(opened) || Boolean(field && isTextField(field));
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
  const verdict = form.closest(".approval")?.querySelector(".verdict [data-verdict]");
  if (verdict) form.querySelector("[data-stale-cause]").textContent = verdict.textContent.replace(/\s+/g, " ").trim().replace(/\.$/, "");
  if (verdict) showProblem(form); // A refusal would only say the same again.
  form.querySelector("[data-stale-notice]").hidden = false;
  for (const button of form.querySelectorAll(".controls .actions button")) button.disabled = true;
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
