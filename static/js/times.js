const UNITS = [["day", 86_400], ["hour", 3_600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

// The server tells the model this person's date, and sets their scripts' clock by it.
document.cookie = `time_zone=${absolute.resolvedOptions().timeZone}; path=/; samesite=lax`;

function fromNow(moment) {
  const seconds = (moment - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (!unit) return seconds > 5 ? "in under a minute" : "just now";
  return relative.format(Math.round(seconds / size), unit).replace(".", "");
}

export function showTimes(root) {
  for (const element of root.querySelectorAll("time[data-time]")) {
    const moment = new Date(element.dateTime);
    const text = element.dataset.time === "relative" ? fromNow(moment) : absolute.format(moment);
    if (element.textContent !== text) element.textContent = text;
    element.title ||= moment.toLocaleString();
  }
}
