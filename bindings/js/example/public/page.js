// The form, and what the worker reports. All text goes in as text, never as HTML.

/** @import { News, Task } from "./worker.js" */

const element = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (element(id));
const [name, password, repeated] = [input("name"), input("password"), input("repeated")];
const progress = /** @type {HTMLProgressElement} */ (element("progress"));
const rows = /** @type {HTMLTableSectionElement} */ (element("rows"));

/** @type {Task["action"]} */
let action = "logIn";

const worker = new Worker("/worker.js", { type: "module" });
worker.addEventListener("message", (/** @type {MessageEvent<News>} */ { data }) => show(data));
worker.addEventListener("error", () => giveUp("This page did not load in full. Reload it."));
if (!isSecureContext) giveUp("This page needs HTTPS, or localhost.");

input("show").addEventListener("change", () => showPasswords(input("show").checked));

element("switch").addEventListener("click", () => {
  if (!progress.hidden) return;
  clearResults();
  choose(action === "logIn" ? "register" : "logIn");
  name.focus();
});

element("form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!progress.hidden) return;
  clearResults();
  // Nobody can reset a password here, so a typo would lose the name for good.
  if (action === "register" && password.value.normalize() !== repeated.value.normalize()) {
    repeated.focus();
    show({ kind: "failed", text: "The two passwords differ. Type them again, or show them." });
    return;
  }
  showPasswords(false);
  show({ kind: "step", step: 0, text: "Starting…" });
  worker.postMessage({ action, name: name.value, password: password.value });
});

/** @param {Task["action"]} chosen */
function choose(chosen) {
  action = chosen;
  const registering = action === "register";
  element("heading").textContent = registering ? "Register" : "Log in";
  element("send").textContent = registering ? "Register" : "Log in";
  element("switch").textContent = registering ? "Log in instead" : "Register instead";
  element("repetition").hidden = !registering;
  password.autocomplete = registering ? "new-password" : "current-password";
  repeated.required = registering;
  repeated.value = "";
}

/** @param {boolean} visible */
function showPasswords(visible) {
  input("show").checked = visible;
  password.type = repeated.type = visible ? "text" : "password";
}

function clearResults() {
  for (const part of [rows, element("status"), element("problem")]) part.replaceChildren();
  element("keys").hidden = element("messages").hidden = true;
}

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
  element("status").textContent = busy ? news.text : "";
  element("problem").textContent = news.kind === "failed" ? news.text : "";

  if (news.kind === "registered") {
    announce("Registered as ", news.name, ". Now log in.");
    choose("logIn");
    password.focus();
  }
  if (news.kind === "loggedIn") {
    announce("Logged in as ", news.name, ". Both sides hold the same key.");
    password.value = "";
    element("our-key").textContent = news.keys.ours;
    element("their-key").textContent = news.keys.theirs;
    element("keys").hidden = false;
  }
  // On a low screen it would be below the edge.
  element("feedback").scrollIntoView({ block: "nearest" });
}

/**
 * `bdi` keeps a name's direction of writing from the words around it.
 * @param {string} before
 * @param {string} user
 * @param {string} after
 */
function announce(before, user, after) {
  const isolated = document.createElement("bdi");
  isolated.textContent = user;
  element("status").replaceChildren(before, isolated, after);
}

/** @param {string} text */
function giveUp(text) {
  worker.terminate();
  show({ kind: "failed", text });
  for (const button of document.querySelectorAll("button")) button.disabled = true;
}
