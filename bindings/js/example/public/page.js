// The form, and what the worker reports. All text goes in through `textContent`.

/** @import { News } from "./worker.js" */

const element = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));
const name = /** @type {HTMLInputElement} */ (element("name"));
const password = /** @type {HTMLInputElement} */ (element("password"));
const progress = /** @type {HTMLProgressElement} */ (element("progress"));
const rows = /** @type {HTMLTableSectionElement} */ (element("rows"));

const worker = new Worker("/worker.js", { type: "module" });
worker.addEventListener("message", (/** @type {MessageEvent<News>} */ { data }) => show(data));
worker.addEventListener("error", () => giveUp("This page did not load in full. Reload it."));
if (!isSecureContext) giveUp("This page needs HTTPS, or localhost.");

element("form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!progress.hidden) return;
  rows.replaceChildren();
  element("keys").hidden = element("messages").hidden = true;
  show({ kind: "step", step: 0, text: "Starting…" });
  const action = event.submitter?.getAttribute("value") ?? "logIn";
  worker.postMessage({ action, name: name.value, password: password.value });
});

/** @param {News} news */
function show(news) {
  if (news.kind === "message") {
    const size = news.bytes < 1000 ? `${news.bytes} B` : `${Math.round(news.bytes / 1000)} kB`;
    const row = rows.insertRow();
    for (const text of [news.label, size, `${Math.round(news.ms)} ms`]) {
      row.insertCell().textContent = text;
    }
    element("messages").hidden = false;
    return;
  }

  const busy = news.kind === "step";
  progress.hidden = !busy;
  progress.value = busy ? news.step : 0;
  // `disabled` would take the focus from the button that was pressed.
  for (const button of document.querySelectorAll("button")) button.ariaDisabled = String(busy);
  element("status").textContent = news.kind === "failed" ? "" : news.text;
  element("problem").textContent = news.kind === "failed" ? news.text : "";

  if (news.kind === "done" && news.keys) {
    password.value = "";
    element("our-key").textContent = news.keys.ours;
    element("their-key").textContent = news.keys.theirs;
    element("keys").hidden = false;
  }
}

/** @param {string} text */
function giveUp(text) {
  worker.terminate();
  show({ kind: "failed", text });
  for (const button of document.querySelectorAll("button")) button.disabled = true;
}
