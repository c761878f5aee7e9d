// What every page does: local times, menus, and the inbox count.
import { showTimes } from "./times.js";
import { keepOpen } from "./socket.js";

showTimes(document);
setInterval(() => showTimes(document), 15_000);

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details[data-menu][open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  if (target.closest("[data-go-back]")) history.back();
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));

const count = document.getElementById("inbox-count");
if (count) {
  const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));
  keepOpen(() => "/ws/inbox/", {
    onMessage({ pending }) {
      count.textContent = pending;
      count.hidden = !pending;
      announce("inbox:changed", pending);
    },
    onState: (state) => announce("inbox:connection", state),
  });
}
