// The admin panel's forms: fields that depend on others, editable rows, and values shown once.
const form = document.querySelector("[data-panel-form]");

function inUse(field) {
  if (!field.dataset.when) return true;
  const [name, values] = field.dataset.when.split("=");
  const controller = form.querySelector(`[data-field="${name}"]`);
  return inUse(controller) && values.split(",").includes(form.elements[name].value);
}

function showFieldsInUse() {
  for (const field of form.querySelectorAll("[data-when]")) field.hidden = !inUse(field);
  for (const part of form.querySelectorAll(".part")) part.hidden = !part.querySelector(".field:not([hidden])");
}

if (form) {
  showFieldsInUse();
  form.addEventListener("change", showFieldsInUse);
  // The browser cannot point at a bad value inside a folded card.
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
}

document.addEventListener("click", async ({ target }) => {
  const rows = target.closest("[data-rows]");
  if (target.matches("[data-add-row]")) {
    const blank = rows.querySelector("template");
    blank.before(blank.content.cloneNode(true));
    blank.previousElementSibling.querySelector("input, textarea").focus();
  } else if (target.matches("[data-remove-row]")) {
    target.closest(".rows-row").remove();
    rows.querySelector("[data-add-row]").focus();
  } else if (target.matches("[data-tick-all]")) {
    for (const box of target.form.querySelectorAll(`[name="${target.dataset.tickAll}"]:enabled`)) box.checked = target.checked;
  } else if (target.matches("[data-copy-field]")) {
    const field = document.getElementById(target.dataset.copyField);
    field.select();
    // There is no clipboard over plain http; the selection is then ready to copy by hand.
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(field.value);
      target.textContent = "Copied";
    }
  }
});
