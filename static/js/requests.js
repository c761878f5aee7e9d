const UNREACHABLE = "The server cannot be reached. Try again when it is back.";
const NO_ANSWER = "No answer came, so this may or may not have arrived. What you typed is still here, and sending it again repeats nothing.";
const SIGNED_OUT = "You are signed out. Sign in from another tab, then try again.";

export class Refused extends Error {}

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// GETs, or POSTs `body`. Resolves to { text, url }; rejects with a Refused whose message is for the person.
// XMLHttpRequest, because fetch cannot report an upload's progress.
export function send(url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(body ? "POST" : "GET", url);
    // From the cookie, since signing in from another tab replaces the token.
    if (body) request.setRequestHeader("X-CSRFToken", document.cookie.match(/(?:^| )csrftoken=(\w+)/)?.[1] ?? "");
    if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = () => reject(new Refused(body ? NO_ANSWER : UNREACHABLE));
    request.onload = () => {
      const { status, responseText: text, responseURL } = request;
      if (status >= 400) reject(new Refused(reasonIn(text) ?? `The server answered with error ${status}.`));
      else if (new URL(responseURL).searchParams.has("next")) reject(new Refused(SIGNED_OUT));
      else resolve({ text, url: responseURL });
    };
    request.send(body);
  });
}

function reasonIn(page) {
  return parse(page).getElementById("refusal")?.textContent;
}

export function showProblem(scope, message = "") {
  const notice = [...scope.querySelectorAll("[data-problem]")].at(-1);
  notice.textContent = message;
  notice.hidden = !message;
}

// Runs `work`, and shows a refusal inside `scope`. Resolves to whether it went through.
export async function attempt(scope, work) {
  showProblem(scope);
  try {
    await work();
    return true;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    showProblem(scope, error.message);
    return false;
  }
}

// Returns a function that asks for `work` to run. Requests that come while it runs share one later run,
// after a rest that grows with its cost, so a busy run never floods the server.
export function coalesced(work, { restFactor = 3 } = {}) {
  let wanted = false, running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        const started = performance.now();
        let rest = 0;
        try {
          await work();
        } catch (error) {
          if (!(error instanceof Refused)) throw error;
          [wanted, rest] = [true, 3_000];
        }
        rest ||= Math.min(10_000, 30 + restFactor * (performance.now() - started));
        await new Promise((resolve) => setTimeout(resolve, rest));
      }
    } finally {
      running = false;
    }
  };
}
