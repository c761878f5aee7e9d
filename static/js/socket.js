const REFUSALS = { 4401: "signed-out", 4403: "no-access", 4404: "no-access" };
const LONGEST_WAIT_MS = 5_000;

// A browser never says why a handshake failed, but asking for the page does.
async function pageRefusal() {
  const response = await fetch(location.href, { method: "HEAD", redirect: "manual" }).catch(() => null);
  return response?.type === "opaqueredirect" ? "signed-out" : REFUSALS[4000 + response?.status];
}

// Keeps a websocket open. `path()` is asked again at each attempt, so that a stream can resume.
// States: "online", "offline", "signed-out" and "no-access".
export function keepOpen(path, { onMessage, onState }) {
  let socket, timer, failures = 0;

  function connect() {
    clearTimeout(timer);
    drop();
    socket = new WebSocket(location.origin.replace("http", "ws") + path());
    socket.onopen = () => {
      failures = 0;
      onState("online");
    };
    socket.onmessage = ({ data }) => onMessage(JSON.parse(data));
    socket.onclose = async ({ code, target }) => {
      const refusal = REFUSALS[code] ?? (failures ? await pageRefusal() : null);
      if (target !== socket) return;
      retry(refusal ?? "offline");
    };
  }

  function drop() {
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function retry(state) {
    drop();
    onState(state);
    clearTimeout(timer);
    const wait = Math.min(LONGEST_WAIT_MS, 250 * 2 ** failures++);
    timer = setTimeout(connect, wait * (0.5 + Math.random() / 2));
  }

  // A socket can look open for minutes after the network has gone.
  addEventListener("offline", () => retry("offline"));
  addEventListener("online", connect);
  connect();
}
