const GRACE_MS = 1_000;
let timer = null;

// Shows the banner for a state of socket.js. A reconnection that works at once shows nothing.
export function showConnection(state) {
  const show = () => {
    for (const banner of document.querySelectorAll("[data-connection]")) {
      banner.hidden = banner.dataset.connection !== state;
    }
  };
  if (state === "offline") {
    timer ??= setTimeout(show, GRACE_MS);
  } else {
    clearTimeout(timer);
    timer = null;
    show();
  }
}
