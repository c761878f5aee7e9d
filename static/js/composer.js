// The prompt box: its draft, attached files, drag and drop, limits, and upload progress.
import { showProblem } from "./requests.js";
import { sendOnce } from "./sending.js";

function sized(bytes) {
  if (bytes < 1024) return `${bytes} bytes`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A browser refuses to read a file that has changed on disk since it was chosen.
const isReadable = (file) => file.slice(0, 1).arrayBuffer().then(() => true, () => false);

export function composer(form, { onSent }) {
  const box = form.querySelector(".composer"), list = box.querySelector(".attached");
  const picker = form.elements.files, progress = box.querySelector("progress");
  const submit = box.querySelector("button.primary");
  const maxFiles = Number(box.dataset.maxFiles), maxBytes = Number(box.dataset.maxBytes);
  const field = form.elements.prompt, draftName = `codeact.draft.${box.dataset.person}.${form.action}`;
  let files = [];

  function saveDraft() {
    const draft = { text: field.value, agent: form.elements.agent?.value, names: files.map(({ name }) => name) };
    if (draft.text || files.length) sessionStorage[draftName] = JSON.stringify(draft);
    else sessionStorage.removeItem(draftName);
  }

  function restoreDraft() {
    if (!sessionStorage[draftName] || field.value) return;
    const { text, agent, names } = JSON.parse(sessionStorage[draftName]);
    field.value = text;
    if (agent && !new URL(location).searchParams.has("agent")) form.elements.agent.value = agent;
    if (names.length) showProblem(form, `Your text was kept, but files cannot be. Attach again: ${names.join(", ")}`);
  }

  function show(chosen) {
    files = chosen;
    saveDraft();
    list.hidden = !files.length;
    list.replaceChildren(...files.map((file) => {
      const remove = element("button", { type: "button", textContent: "×", ariaLabel: `Remove ${file.name}` });
      remove.onclick = () => show(files.filter((other) => other !== file));
      const item = element("li");
      item.append(element("span", { className: "truncate", textContent: file.name }));
      item.append(element("span", { className: "muted nowrap", textContent: sized(file.size) }), remove);
      return item;
    }));
  }

  function add(more) {
    const all = [...files, ...more];
    const bytes = all.reduce((sum, file) => sum + file.size, 0);
    if (all.length > maxFiles) return showProblem(form, `A prompt can carry ${maxFiles} files; that would be ${all.length}.`);
    if (bytes > maxBytes) return showProblem(form, `A prompt can carry ${sized(maxBytes)} of files; that would be ${sized(bytes)}.`);
    showProblem(form);
    show(all);
  }

  function takePicked() {
    add(picker.files);
    picker.value = "";
  }
  restoreDraft();
  form.addEventListener("input", saveDraft);
  picker.addEventListener("change", takePicked);
  if (picker.files.length) takePicked(); // Files can be chosen before this script has loaded.

  // The whole page takes a drop: a near miss would otherwise open the file and lose the prompt.
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files") && !form.hidden;
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    box.classList.add("dropping");
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || box.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    box.classList.remove("dropping");
    if (!carriesFiles(event)) return;
    event.preventDefault();
    const folder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    if (folder) showProblem(form, "A folder cannot be attached. Drop the files that are in it.");
    else add(event.dataTransfer.files);
  });

  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit.click();
  });

  async function dropChangedFiles() {
    const readable = await Promise.all(files.map(isReadable));
    const changed = files.filter((_, place) => !readable[place]);
    if (!changed.length) return;
    show(files.filter((file) => !changed.includes(file)));
    showProblem(form, `Changed or moved since you attached it: ${changed.map(({ name }) => name).join(", ")}. Attach it again.`);
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if ("busy" in form.dataset) return;
    const body = new FormData(form);
    body.delete("files");
    for (const file of files) body.append("files", file);
    field.readOnly = true;
    progress.hidden = !files.length;
    const url = await sendOnce(form, { body, onProgress: (fraction) => (progress.value = fraction) });
    field.readOnly = false;
    progress.hidden = true;
    if (!url) return dropChangedFiles();
    field.value = "";
    show([]);
    onSent(url);
  });

  return { hasDraft: () => Boolean(field.value || files.length) };
}
