import { composer } from "./composer.js";
import { leaveFor } from "./sending.js";

const form = document.getElementById("ask");

function showExamples() {
  for (const section of document.querySelectorAll("[data-agent]")) {
    section.hidden = section.dataset.agent !== form.elements.agent.value;
  }
}

// A long list of agents scrolls inside its box.
function showChosenAgent() {
  const list = form.querySelector(".agents"), chosen = list.querySelector(".agent:has(:checked)");
  list.scrollTop += chosen.getBoundingClientRect().top - list.getBoundingClientRect().top;
}

if (form) {
  composer(form, { onSent: (url) => leaveFor(url, form) });
  showChosenAgent();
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
