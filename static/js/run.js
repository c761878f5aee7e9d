// The live run page. The server draws everything. Between two drawings, this only appends streamed text.
import "./cards.js";
import { composer } from "./composer.js";
import { showConnection } from "./connection.js";
import { patch } from "./patch.js";
import { attempt, coalesced, parse, send } from "./requests.js";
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
const draft = followUp && composer(followUp, () => (page.scrollTop = page.scrollHeight));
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
    box.append(data.text);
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

// A request that waits is read from its top, however long it is.
function follow() {
  const asking = run.querySelector(".approval.pending:not(:has([data-decided]))");
  const covered = parseFloat(getComputedStyle(page).scrollPaddingTop);
  const stop = asking ? page.scrollTop + asking.getBoundingClientRect().top - covered : Infinity;
  page.scrollTop = Math.max(page.scrollTop, Math.min(stop, page.scrollHeight));
}

function showStatus() {
  const { status } = run.dataset, announcement = document.getElementById("announcement");
  document.title = status === "waiting" ? `Waiting: ${title}` : title;
  if (announcement.textContent !== `The run is ${status}.`) announcement.textContent = `The run is ${status}.`;
  if (followUp) followUp.hidden = !("ended" in run.dataset || draft.hasDraft());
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
  event.submitter.disabled = true;
  await attempt(form.closest("[data-version]"), async () => {
    const { url } = await send(form.action, new FormData(form));
    if (url !== form.action) location.assign(url);
  });
  event.submitter.disabled = false;
});

showStatus();
if (!("ended" in run.dataset) && !location.hash && !location.search) steadily(follow);
