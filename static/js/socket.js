const FINAL = { 4401: "signed-out", 4403: "no-access", 4404: "no-access" };
const LONGEST_WAIT_MS = 5_000;

// Keeps a websocket open. `path()` is asked again at each attempt, so that a stream can resume.
// States: "online", "offline", and the two in FINAL, after which it stops trying.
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
    socket.onclose = ({ code }) => (code in FINAL ? onState(FINAL[code]) : retry());
  }

  function drop() {
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function retry() {
    drop();
    onState("offline");
    clearTimeout(timer);
    const wait = Math.min(LONGEST_WAIT_MS, 250 * 2 ** failures++);
    timer = setTimeout(connect, wait * (0.5 + Math.random() / 2));
  }

  // A socket can look open for minutes after the network has gone.
  addEventListener("offline", retry);
  addEventListener("online", connect);
  connect();
}
