// The prompt box: attached files, drag and drop, limits, and upload progress.
import { attempt, send, showProblem } from "./requests.js";

function sized(bytes) {
  if (bytes < 1024) return `${bytes} bytes`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function composer(form, onSent) {
  const box = form.querySelector(".composer"), list = box.querySelector(".attached");
  const picker = form.elements.files, progress = box.querySelector("progress");
  const submit = box.querySelector("button.primary");
  const maxFiles = Number(box.dataset.maxFiles), maxBytes = Number(box.dataset.maxBytes);
  let files = [];

  function show(chosen) {
    files = chosen;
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
  picker.addEventListener("change", takePicked);
  takePicked(); // Files can be chosen before this script has loaded.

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

  form.elements.prompt.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit.click();
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = new FormData(form);
    body.delete("files");
    for (const file of files) body.append("files", file);
    submit.disabled = form.elements.prompt.readOnly = true;
    progress.hidden = !files.length;
    await attempt(form, async () => {
      const { url } = await send(form.action, body, (fraction) => (progress.value = fraction));
      form.elements.prompt.value = "";
      show([]);
      onSent(url);
    });
    submit.disabled = form.elements.prompt.readOnly = false;
    progress.hidden = true;
  });

  return { hasDraft: () => Boolean(form.elements.prompt.value || files.length) };
}
