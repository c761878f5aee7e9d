// Sends a form that starts something, so that it counts once however often it is sent.
import { attempt, send } from "./requests.js";

const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// The form's key stays the same, also across a reload, until the server has answered. Resolves to the address
// that the server answered from, or to nothing if `scope` now shows a refusal or the form was already on its way.
export async function sendOnce(form, { scope = form, body = new FormData(form), onProgress } = {}) {
  if ("busy" in form.dataset) return;
  const name = `codeact.key.${form.action}`;
  body.set("key", (sessionStorage[name] ??= randomKey()));
  form.dataset.busy = "";
  let url;
  if (await attempt(scope, async () => ({ url } = await send(form.action, body, onProgress)))) {
    sessionStorage.removeItem(name);
  }
  delete form.dataset.busy;
  return url;
}

// The form stays busy while the next page loads, so that another click starts nothing.
export function leaveFor(url, form) {
  form.dataset.busy = "";
  addEventListener("pageshow", () => delete form.dataset.busy, { once: true });
  location.assign(url);
}
