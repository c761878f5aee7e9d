// The inbox: a live list beside one open request. Only the reviewer changes which one is open.
import { detail, keepDetailLive } from "./detail.js";
import { listenForKeys } from "./keys.js";
import { offerNotifications } from "./notify.js";
import { patch } from "./patch.js";
import { coalesced, parse, Refused, send } from "./requests.js";
import { hasDraft, steadily, underPointer } from "./steady.js";
import { showTimes } from "./times.js";

const [inbox, queue, pane, note] = ["inbox", "queue", "pane", "last-decision"].map((id) => document.getElementById(id));
const drafts = new Map(); // Requests that were left half-answered, by id.
let openId = detail().dataset.approval;

const rows = () => [...queue.querySelectorAll("a[data-approval]")];
const isWaiting = (row) => !row.closest(".gone");
const isYours = (row) => isWaiting(row) && !("others" in row.dataset);

function address(changes) {
  const url = new URL(location);
  url.hash = "";
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url;
}

function markOpen() {
  for (const row of rows()) row.ariaCurrent = row.dataset.approval === openId ? "true" : null;
}

// With no row, it closes the open request. On a phone, `reading` shows the request in place of the list.
async function open(row, { reading = true } = {}) {
  if (detail().querySelector("[data-busy]")) return; // A decision is on its way, and its answer shows here.
  const id = (openId = row?.dataset.approval);
  markOpen();
  row?.scrollIntoView({ block: "nearest" });
  detail().inert = true; // Keys that come before the next card is there must not reach this one.
  let next = drafts.get(id) ?? Object.assign(document.createElement("div"), { id: "detail" });
  try {
    if (row && !drafts.has(id)) next = parse((await send(`${row.href}?part`)).text).getElementById("detail");
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    if (id === openId) keepShown(error.message);
    return;
  }
  if (id !== openId) return;
  const shown = detail();
  if (hasDraft(shown)) drafts.set(shown.dataset.approval, shown);
  const resumed = drafts.delete(id);
  const leavesList = reading && row && !pane.offsetParent;
  next.inert = false;
  showTimes(next);
  steadily(() => {
    if (next !== shown) shown.replaceWith(next);
    inbox.classList.toggle("reading", reading && Boolean(row));
    pane.scrollTop = 0;
  }, pane);
  // Where the request takes the list's place, the phone's Back button must bring the list back.
  if (leavesList) history.pushState({ fromList: true }, "", address({ open: id }));
  else history.replaceState(row && history.state, "", address({ open: reading && id }));
  if (reading) pane.focus();
  if (!resumed) return;
  for (const form of next.querySelectorAll("form")) form.dispatchEvent(new Event("card:resumed"));
  refreshDetail();
}

function keepShown(problem) {
  note.textContent = problem;
  openId = detail().dataset.approval;
  detail().inert = false;
  markOpen();
}

function neighbour(step) {
  const ordered = step > 0 ? rows() : rows().reverse();
  const beyond = (row) => !openId || (step > 0 ? row.dataset.approval > openId : row.dataset.approval < openId);
  return ordered.find((row) => isWaiting(row) && beyond(row));
}

// At either end of the list, it turns the page.
async function move(step) {
  const turn = !neighbour(step) && queue.querySelector(step > 0 ? "[rel=next]" : "[rel=prev]");
  if (turn) {
    try {
      await showList(new URL(turn.href).searchParams.get("page"));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      note.textContent = error.message;
    }
    removeGone();
  }
  if (neighbour(step)) open(neighbour(step));
}

const pageNumber = () => new URL(location).searchParams.get("page");
const removeGone = () => queue.querySelectorAll(".gone").forEach((row) => row.remove());

async function showList(page) {
  const before = pageNumber();
  const { text } = await send(address({ page, part: "list", open: null }));
  if (pageNumber() !== before) return; // The page was turned meanwhile.
  history.replaceState(history.state, "", address({ page }));
  patch(queue, parse(text).getElementById("queue"));
  markOpen();
}

const refreshList = coalesced(async () => {
  await showList(pageNumber());
  const first = rows().find(isYours);
  if (!openId && first) open(first, { reading: false });
});

// Rows keep their places while the pointer is over the list: one that was decided is only struck out.
queue.addEventListener("part:leaving", (event) => {
  if (event.detail.incoming || !event.target.matches(".queue-row") || !underPointer(queue)) return;
  event.preventDefault();
  event.target.classList.add("gone");
});
queue.addEventListener("pointerleave", removeGone);

queue.addEventListener("click", (event) => {
  const row = event.target.closest("a[data-approval]");
  if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  open(row);
});

document.addEventListener("card:decided", ({ target, detail: decision }) => {
  const run = document.getElementById("open-run");
  const link = Object.assign(document.createElement("a"), { href: run.href, textContent: run.dataset.title });
  note.replaceChildren(decision === "approve" ? "You approved: " : "You rejected: ", link);
  if (target.closest(".approval")?.id !== `approval-${openId}`) return;
  const left = rows().filter((row) => isYours(row) && row.dataset.approval !== openId);
  open(left.find((row) => row.dataset.approval > openId) ?? left[0]);
});

function showCount(pending) {
  document.title = `${pending ? `(${pending}) ` : ""}Inbox · CodeAct`;
}

document.addEventListener("inbox:changed", ({ detail: pending }) => {
  showCount(pending);
  refreshList();
});

document.getElementById("filters").addEventListener("change", ({ target }) => {
  location.assign(address({ [target.name]: target.value, page: null, open: null }));
});

document.getElementById("to-list").addEventListener("click", () => {
  if (history.state?.fromList) return history.back();
  inbox.classList.remove("reading");
  history.replaceState(null, "", address({ open: null }));
});

addEventListener("popstate", () => {
  const reading = Boolean(openId) && new URL(location).searchParams.has("open");
  inbox.classList.toggle("reading", reading);
  if (!reading) queue.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
});

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

const refreshDetail = keepDetailLive(pane);
listenForKeys(move);
offerNotifications(document.getElementById("notify"));
showCount(Number(document.getElementById("inbox-count").textContent));
markOpen();
