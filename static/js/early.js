// The second click of a double click may land on the next page's button. It never sends a form.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")?.matches("form[method=post] :not([type=button])")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}, true);

// A button can be pressed before the modules that handle it have loaded. The press waits for them.
// This is the one script that is no module, so that it runs before any button is drawn.
{
  let pressed;
  const hold = (event) => {
    const button = event.target.closest("button");
    if (!button) return;
    event.preventDefault();
    event.stopPropagation();
    pressed = button;
  };
  document.addEventListener("click", hold, true);
  document.addEventListener("DOMContentLoaded", () => {
    document.removeEventListener("click", hold, true);
    pressed?.click();
  });
}
