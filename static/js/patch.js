// Brings a live page up to date with HTML from the server, touching as little as it can.
//
// An element with `data-parts` is a container whose children all have ids; with data-parts="changed" the
// server leaves out the children that stay as they are. Any other element is replaced when its
// `data-version` differs. Before that it gets a "part:leaving" event, which can put the change off.
import { showTimes } from "./times.js";

export function patch(current, incoming) {
  if (!("parts" in incoming.dataset)) {
    if (current.dataset.version !== incoming.dataset.version) leave(current, incoming);
    return;
  }
  for (const { name } of [...current.attributes]) if (!incoming.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of incoming.attributes) current.setAttribute(name, value);

  const whole = incoming.dataset.parts !== "changed";
  const existing = new Map([...current.children].map((child) => [child.id, child]));
  let previous = null;
  for (const child of [...incoming.children]) {
    if (existing.has(child.id)) {
      patch(existing.get(child.id), child);
      existing.delete(child.id);
    } else {
      showTimes(child);
      if (!whole) current.append(child);
      else if (previous) document.getElementById(previous).after(child);
      else current.prepend(child);
    }
    previous = child.id;
  }
  if (whole) for (const gone of existing.values()) leave(gone, null);
}

function leave(current, incoming) {
  const apply = () => (incoming ? replace(current, incoming) : current.remove());
  const event = new CustomEvent("part:leaving", { bubbles: true, cancelable: true, detail: { apply, incoming } });
  if (current.dispatchEvent(event)) apply();
}

// Carries over what the reader did: the folds they toggled, where they scrolled, and their focus.
function replace(current, incoming) {
  const twin = (element) => element?.id && incoming.querySelector(`#${CSS.escape(element.id)}`);
  for (const fold of current.querySelectorAll("details[id][data-toggled]")) {
    twin(fold)?.toggleAttribute("open", fold.open);
    twin(fold)?.toggleAttribute("data-toggled", true);
  }
  const scrolled = [...current.querySelectorAll(".output[id]")].map((box) => [twin(box), box.scrollTop]);
  const focused = current.contains(document.activeElement) && twin(document.activeElement.closest("[id]"));
  showTimes(incoming);
  current.replaceWith(incoming);
  for (const [box, top] of scrolled) if (box) box.scrollTop = top;
  if (focused) (focused.querySelector("summary") ?? focused).focus({ preventScroll: true });
}

document.addEventListener("click", ({ target }) => {
  target.closest("summary")?.parentElement.toggleAttribute("data-toggled", true);
});
