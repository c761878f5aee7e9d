// One approval with its context, as the inbox and an approval's own page show it.
import "./cards.js";
import { showConnection } from "./connection.js";
import { patch } from "./patch.js";
import { coalesced, parse, send } from "./requests.js";
import { steadily } from "./steady.js";

export const detail = () => document.getElementById("detail");

export function keepDetailLive(scroller = document.scrollingElement) {
  const refresh = coalesced(async () => {
    const shown = detail();
    if (!shown.dataset.sourceUrl) return;
    const { text } = await send(shown.dataset.sourceUrl);
    if (shown.isConnected) steadily(() => patch(shown, parse(text).getElementById("detail")), scroller);
  });
  document.addEventListener("inbox:changed", refresh);
  document.addEventListener("card:decided", refresh);
  document.addEventListener("inbox:connection", (event) => showConnection(event.detail));
  return refresh;
}
