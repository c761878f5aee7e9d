// A plan's table. The ticks and edits are kept in the card's `draft` field. The server draws the totals and rows
// for them, and Approve is off until those on the card are the ones for this draft.
import { onCard } from "./on_card.js";
import { patch } from "./patch.js";
import { attempt, coalesced, parse, Refused, send } from "./requests.js";
import { steadily } from "./steady.js";

const redraws = new WeakMap();

const planOf = (form) => form.querySelector("[data-plan]");
const dialogOf = (form) => form.querySelector("dialog");
const rowsOf = (element) => element.closest("[data-rows]").dataset.rows.split(" ");
const draftOf = (form) => ({ choices: {}, typed: {}, ...JSON.parse(form.elements.draft.value || "{}") });
const stateOf = (form) => ["draft", "search", "only", "sort", "page"].map((name) => form.elements[name].value).join("\n");
const isOver = (form) => form.matches("[data-stale], [data-decided]");

function ask(form, fields = {}) {
  const body = new FormData(form);
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return send(planOf(form).dataset.plan, body);
}

function allow(form, allowed) {
  const approve = form.querySelector("[value=approve]");
  if (approve) approve.disabled = !allowed || isOver(form) || Boolean(form.querySelector("[data-unsettled]"));
  planOf(form).ariaBusy = allowed ? null : "true";
}

function redraw(form) {
  allow(form, false);
  if (!redraws.has(form)) redraws.set(form, coalesced(() => draw(form), { restFactor: 0 }));
  redraws.get(form)();
}

async function draw(form) {
  if (isOver(form) || !form.isConnected) return;
  const asked = stateOf(form);
  let answer;
  if (!(await attempt(form, async () => (answer = await ask(form))))) throw new Refused();
  if (asked !== stateOf(form)) return;
  steadily(() => {
    for (const part of [...parse(answer.text).children]) {
      const shown = form.querySelector(`#${part.id}`);
      if (shown) patch(shown, part);
    }
  }, form.closest("#pane") ?? undefined);
  allow(form, true);
}

function keep(form, draft) {
  const empty = Object.values(draft).every((entries) => !Object.keys(entries).length);
  form.elements.draft.value = empty ? "" : JSON.stringify(draft);
  redraw(form);
}

function choose(form, rows, choice) {
  const draft = draftOf(form);
  for (const row of rows) {
    if (choice) draft.choices[row] = choice;
    else delete draft.choices[row];
  }
  keep(form, draft);
}

// A card is drawn anew after a colleague's vote or edit. The rows that were unticked stay so.
export function carryTicks(old, form) {
  if (!form || form === old || !planOf(old)) return;
  const excluded = Object.entries(draftOf(old).choices).filter(([, choice]) => choice === "exclude");
  choose(form, excluded.map(([row]) => row), "exclude");
}

function show(form, fields) {
  for (const [name, value] of Object.entries({ page: "", ...fields })) form.elements[name].value = value;
  redraw(form);
}

// By the name of a button's data attribute.
const actions = {
  sort: (form, sort) => show(form, { sort }),
  page(form, page) {
    show(form, { page });
    form.querySelector("thead").scrollIntoView({ block: "nearest" });
  },
  choose: (form, choice, button) => choose(form, rowsOf(button), choice),
  edit: (form, _, button) => attempt(form, async () => {
    const { text } = await ask(form, { editing: rowsOf(button)[0] });
    if (!form.isConnected || isOver(form) || dialogOf(form).open) return;
    dialogOf(form).replaceChildren(parse(text));
    dialogOf(form).showModal();
  }),
  // An edit joins the draft only once the server has accepted it.
  keep: (form, _, button) => attempt(dialogOf(form), async () => {
    const draft = draftOf(form), fields = [...dialogOf(form).querySelectorAll("textarea")];
    draft.typed[rowsOf(button)[0]] = Object.fromEntries(fields.map(({ name, value }) => [name, value]));
    await ask(form, { draft: JSON.stringify(draft) });
    if (!button.isConnected) return;
    actions.close(form);
    keep(form, draft);
  }),
  discard(form, _, button) {
    const draft = draftOf(form);
    delete draft.typed[rowsOf(button)[0]];
    actions.close(form);
    keep(form, draft);
  },
  close: (form) => dialogOf(form).close(),
  download: (form) => attempt(form, async () => {
    const { text } = await ask(form, { download: "" });
    const file = new Blob(["\ufeff", text], { type: "text/csv" }); // Reading the reply dropped its byte order mark.
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: planOf(form).dataset.fileName });
    link.click();
    URL.revokeObjectURL(link.href);
  }),
};

onCard("click", (form, { target }) => {
  const button = target.closest("[data-plan] button");
  for (const [name, value] of Object.entries(button?.dataset ?? {})) actions[name]?.(form, value, button);
});

function takeInput(field) {
  if (field.name) return show(field.form, {});
  const { ticked, unticked } = field.dataset;
  delete field.closest("[data-version]").dataset.version; // The table no longer is what the server drew.
  choose(field.form, rowsOf(field), field.type === "checkbox" ? (field.checked ? ticked : unticked) : field.value);
}

onCard("input", (_, { target }) => target.closest("[data-plan]") && !target.closest("dialog") && takeInput(target));

// A row can be unticked before this script has loaded.
for (const field of document.querySelectorAll("[data-plan] :is([type=checkbox], [type=search], select):enabled")) {
  const asDrawn = field.options ? field.querySelector("[selected]")?.value ?? "" : field.defaultValue;
  if (field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== asDrawn) takeInput(field);
}

// Esc closes the dialog too. Its fields must not linger as something typed.
onCard("close", (form, { target }) => target.open || target.replaceChildren(), true);
onCard("card:resumed", (form) => planOf(form) && redraw(form), true);
