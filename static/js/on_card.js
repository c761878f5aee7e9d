// Listens on every approval card, also those that come later. `handle` gets the card's form and the event.
export function onCard(type, handle, capture = false) {
  document.addEventListener(type, (event) => {
    const form = event.target.closest?.("form.decision");
    if (form) handle(form, event);
  }, capture);
}
