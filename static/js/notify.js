// Desktop notifications, for whoever turns them on, while the inbox is open but not in front.
const SETTING = "codeact.notify";

export function offerNotifications(button) {
  if (!window.Notification || !isSecureContext) return;
  const enabled = () => Notification.permission === "granted" && localStorage.getItem(SETTING) === "on";
  const show = () => {
    button.ariaPressed = enabled();
    button.textContent = enabled() ? "Notifying" : "Notify me";
  };
  button.hidden = false;
  show();
  button.addEventListener("click", async () => {
    localStorage.setItem(SETTING, enabled() ? "off" : "on");
    const permission = await Notification.requestPermission();
    show();
    if (permission === "denied") button.textContent = "Blocked by the browser";
  });

  let known = Number(document.getElementById("inbox-count").textContent);
  document.addEventListener("inbox:changed", ({ detail: pending }) => {
    if (pending > known && enabled() && !document.hasFocus()) {
      const body = pending === 1 ? "1 request is waiting." : `${pending} requests are waiting.`;
      new Notification("An agent needs a decision", { body, tag: SETTING, renotify: true }).onclick = () => window.focus();
    }
    known = pending;
  });
}
