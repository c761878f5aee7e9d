// The live run page. The server draws everything. Between two drawings, this only appends streamed text.
import "./cards.js";
import { composer } from "./composer.js";
import { showConnection } from "./connection.js";
import { patch } from "./patch.js";
import { coalesced, parse, send, showProblem } from "./requests.js";
import { leaveFor, sendOnce } from "./sending.js";
import { keepOpen } from "./socket.js";
import { formInUse, steadily } from "./steady.js";

const STREAMS = {
  "message.delta": ({ turn }) => `turn-${turn}`,
  "execution.output": ({ execution }) => `output-${execution}`,
};
const NEAR_PX = 80;

const run = document.getElementById("run");
const page = document.scrollingElement;
const title = document.title;
const followUp = document.getElementById("follow-up");
const draft = followUp && composer(followUp, {
  onSent: () => steadily(() => (page.scrollTop = page.scrollHeight)),
});
let status = run.dataset.status;
let received = Number(run.dataset.seq);
let undrawn = []; // Text events that the server's latest drawing does not hold.

const refresh = coalesced(async () => {
  if (received <= Number(run.dataset.seq)) return;
  const { text } = await send(`${run.dataset.changes}&after=${run.dataset.seq}`);
  update(() => {
    patch(run, parse(text).getElementById("run"));
    undrawn = undrawn.filter(({ seq }) => seq > Number(run.dataset.seq));
    if (!append(undrawn)) refresh();
    showStatus();
  });
});

// Returns whether every event had a place to go.
function append(events) {
  return events.every(({ seq, type, data }) => {
    const box = run.querySelector(`[data-stream="${STREAMS[type](data)}"]`);
    if (!box || seq <= Number(box.dataset.seq)) return Boolean(box);
    box.dataset.seq = seq;
    box.append(data.text.replace(/\r\n?/g, "\n")); // As the HTML parser does to stored text.
    if (type === "execution.output") trim(box);
    return true;
  });
}

function trim(box) {
  const limit = Number(run.dataset.outputLimit), text = box.textContent;
  if (text.length <= limit) return;
  box.textContent = text.slice(-limit);
  box.parentElement.querySelector("[data-cut]").hidden = false;
}

const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_PX;
const outputs = () => [...run.querySelectorAll("[data-stream^=output]")];

// Whoever is at the end of the page, or of an output, stays at its end as it grows.
function update(change) {
  const following = Boolean(run.querySelector("[data-decided]")) || (atEnd(page) && !formInUse());
  const readingBack = new Set(outputs().filter((box) => !atEnd(box)).map((box) => box.id));
  steadily(() => {
    change();
    for (const box of outputs()) if (!readingBack.has(box.id)) box.scrollTop = box.scrollHeight;
    if (following) follow();
  });
}

const result = () => run.dataset.status === "completed" && [...run.querySelectorAll(".answer")].at(-1);

// A request that waits and a final answer are read from their top, however long they are.
function follow() {
  const start = run.querySelector(".approval.pending:not(:has([data-decided]))") ?? result();
  const covered = parseFloat(getComputedStyle(page).scrollPaddingTop);
  const stop = start ? page.scrollTop + start.getBoundingClientRect().top - covered : Infinity;
  page.scrollTop = Math.max(page.scrollTop, Math.min(stop, page.scrollHeight));
}

function showStatus() {
  const announcement = document.getElementById("announcement"), ended = "ended" in run.dataset;
  if (followUp && ended && status !== run.dataset.status) showProblem(followUp); // "This run is still..."
  status = run.dataset.status;
  document.title = status === "waiting" ? `Waiting: ${title}` : title;
  if (announcement.textContent !== `The run is ${status}.`) announcement.textContent = `The run is ${status}.`;
  // Once there, the box stays, and so does the focus in it.
  if (followUp && (ended || draft.hasDraft())) followUp.hidden = false;
}

keepOpen(() => `${run.dataset.socket}?after=${received}`, {
  onState: showConnection,
  onMessage({ events }) {
    received = events.at(-1)?.seq ?? received;
    const fresh = events.filter(({ seq }) => seq > Number(run.dataset.seq));
    const texts = fresh.filter(({ type }) => type in STREAMS);
    undrawn = undrawn.concat(texts);
    if (texts.length) update(() => append(undrawn.slice(-texts.length)) || refresh());
    if (texts.length < fresh.length) refresh();
  },
});

// After a decision the page moves on to what comes of it, once the card has had its chance to go.
run.addEventListener("card:decided", () => queueMicrotask(() => steadily(follow)));

run.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("action" in form.dataset)) return;
  event.preventDefault();
  const url = await sendOnce(form, { scope: form.closest("[data-version]") });
  if (url && url !== form.action) leaveFor(url, form);
});

showStatus();
const inView = (element) => element && element.getBoundingClientRect().bottom <= innerHeight;
if (!location.hash && !location.search && !inView(result())) steadily(follow);
