// What the buttons of an approval card do. A card announces "card:decided" once its decision is stored.
import { attach } from "./editor.js";
import { onCard } from "./on_card.js";
import { carryTicks } from "./plan.js";
import { attempt, coalesced, parse, Refused, send, showProblem } from "./requests.js";
import { catchUp, hasDraft, isBeingAnswered, isChanged, steadily } from "./steady.js";

const CHECK_AFTER_MS = 400;
const editors = new WeakMap();
const touched = new Set(); // Forms that were typed in or opened, also those that the inbox has put aside.

const find = (form, name) => form.querySelector(`[data-${name}]`);
const button = (form, action) => form.querySelector(`[data-do=${action}]`);
const approveButton = (form) => form.querySelector("[value=approve]");

const actions = {
  reject(form) {
    showRejection(form, true);
    form.elements.reason.focus();
  },
  back(form) {
    showRejection(form, false);
    button(form, "reject").focus();
  },
  edit(form) {
    const line = lineBeingRead(form);
    showFields(form, true);
    if (form.elements.code && !editors.has(form)) editors.set(form, startEditor(form));
    find(form, "fields").querySelector("textarea").focus({ preventScroll: true });
    if (line) editors.get(form).goTo(line);
    if (!form.elements.code) find(form, "fields").scrollIntoView({ block: "nearest" });
  },
  reset(form) {
    for (const field of find(form, "fields").elements) {
      field.value = field.defaultValue;
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
    showFields(form, false);
    button(form, "edit").focus();
  },
  async preview(form, goOn = false) {
    const trigger = button(form, "preview"), result = find(form, "preview-result");
    if (trigger.ariaBusy) return;
    trigger.ariaBusy = "true";
    const previewed = form.elements.code.value;
    const body = new FormData(form);
    if (goOn) body.set("go_on", "");
    await attempt(form, async () => {
      const { text } = await send(form.dataset.preview, body);
      if (previewed !== form.elements.code.value) return;
      steadily(() => result.replaceChildren(parse(text)));
      result.scrollIntoView({ block: "nearest" });
    });
    trigger.ariaBusy = null;
  },
  "preview-on": (form) => actions.preview(form, true),
  "catch-up"(form) {
    const card = form.closest(".approval");
    catchUp(form, { force: true });
    carryTicks(form, card.querySelector("form.decision:has([data-decides])"));
  },
};

// The line in the middle of the screen, once the script's start has scrolled out of it.
function lineBeingRead(form) {
  const source = form.querySelector(".source"), box = source?.getBoundingClientRect();
  if (!box || box.top >= 0) return null;
  const line = document.elementFromPoint(box.left + box.width / 2, innerHeight / 2)?.closest("[data-line]");
  return source.contains(line) ? Number(line.dataset.line) : null;
}

function showRejection(form, shown) {
  find(form, "rejection").hidden = !shown;
  find(form, "choices").hidden = shown;
}

function showFields(form, shown) {
  const fields = find(form, "fields");
  fields.hidden = fields.disabled = button(form, "reset").hidden = !shown;
  find(form, "source").hidden = button(form, "edit").hidden = shown;
}

// An edited script can be approved only once the summary on the card is the summary of that text.
function startEditor(form) {
  const field = form.elements.code, result = find(form, "check-result");
  const editor = attach(field);
  const allow = (allowed) => (approveButton(form).disabled = !allowed || "stale" in form.dataset);
  const check = coalesced(async () => {
    const checked = field.value;
    if (!isChanged(field) || !form.isConnected || "stale" in form.dataset) return;
    let answer;
    if (!(await attempt(form, async () => (answer = await send(form.dataset.check, new FormData(form)))))) {
      throw new Refused();
    }
    if (checked !== field.value) return;
    result.replaceChildren(parse(answer.text));
    const faults = find(result, "faults");
    editor.markFaults(faults?.dataset.faults.trim().split(" ").map(Number) ?? []);
    // Under a long script the faults are off screen, and nothing else would say why Approve is off.
    find(form, "first-fault").textContent = faults?.firstElementChild.textContent ?? "";
    allow(!faults);
  });
  let timer;
  field.addEventListener("input", () => {
    allow(!isChanged(field));
    find(form, "preview-result").replaceChildren();
    find(form, "first-fault").replaceChildren();
    if (!isChanged(field)) result.replaceChildren();
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_AFTER_MS);
  });
  form.addEventListener("card:resumed", check);
  return editor;
}

// An allowance or a grant reaches beyond its own card, and must not settle one that is half answered.
function overridesAnother(form) {
  const { allow_next: allowance, grant } = form.elements;
  const isOpen = (other) => other !== form && !other.matches("[data-decided], [data-stale]") && isBeingAnswered(other);
  if (!Number(allowance?.value) && !grant?.checked) return false;
  return [...touched].some((other) => other.dataset.run === form.dataset.run && isOpen(other));
}

async function decide(form, submitter) {
  if ("busy" in form.dataset || "decided" in form.dataset) return;
  if (submitter.value === "approve" && overridesAnother(form)) {
    return showProblem(form, "You are answering another request of this run. Decide that one first, or discard what you typed.");
  }
  if (submitter.value === "approve" && ![...form.querySelectorAll("[name=allow_next], [name=choice]")].every((field) => field.reportValidity())) return;
  form.dataset.busy = "";
  const stored = await attempt(form, () => send(form.action, new FormData(form, submitter)));
  delete form.dataset.busy;
  form.toggleAttribute("data-refused", !stored);
  form.toggleAttribute("data-decided", stored);
  if (stored) form.dispatchEvent(new CustomEvent("card:decided", { bubbles: true, detail: submitter.value }));
  catchUp(form);
}

addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll("form.decision")].some(hasDraft)) event.preventDefault();
});

onCard("submit", (form, event) => {
  event.preventDefault();
  decide(form, event.submitter);
});

onCard("focusin", (form) => touched.add(form));

onCard("click", (form, event) => {
  if (!event.defaultPrevented) actions[event.target.closest("[data-do]")?.dataset.do]?.(form);
  const line = event.target.closest("a")?.hash.match(/-L(\d+)$/)?.[1];
  if (line && editors.has(form) && !find(form, "fields").hidden) {
    event.preventDefault();
    editors.get(form).goTo(Number(line));
  }
});

onCard("input", (form, { target }) => {
  const fields = target.closest("[data-fields]");
  if (fields) form.toggleAttribute("data-edited", [...fields.elements].some(isChanged));
});

onCard("keydown", (form, event) => {
  if (event.target.name !== "reason") return;
  if (event.key === "Escape") actions.back(form);
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.querySelector("[value=reject]").click();
});
