import { composer } from "./composer.js";

const form = document.getElementById("ask");

function showExamples() {
  for (const section of document.querySelectorAll("[data-agent]")) {
    section.hidden = section.dataset.agent !== form.elements.agent.value;
  }
}

if (form) {
  composer(form, (url) => location.assign(url));
  form.addEventListener("change", showExamples);
  addEventListener("pageshow", showExamples);
  document.addEventListener("click", ({ target }) => {
    const example = target.closest("[data-prompt]");
    if (!example) return;
    form.elements.prompt.focus();
    form.elements.prompt.select();
    // Unlike setting the value, this lets Undo bring back what was typed.
    document.execCommand("insertText", false, example.dataset.prompt);
  });
}
