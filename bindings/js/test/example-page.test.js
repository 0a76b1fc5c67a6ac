// The example from end to end, in Chromium.
import assert from "node:assert/strict";
import { join } from "node:path";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { example, startExample } from "./example.js";
import { newFolder } from "./service.js";
import { browserProgram, locate, testWith } from "./support.js";

const { Table } = await import(join(example, "store.js"));

const NAME = "<b>Zoë</b>";
const PASSWORD = "correct horse";

const field = (page, label) => page.getByLabel(label, { exact: true });
const rows = async (page) => (await page.getByRole("row").allInnerTexts()).slice(1);

/** Submits the form by keyboard, and gives what the page then announces, with its role. */
async function submit(page, button, name, password, repeated = password) {
  const other = page.getByRole("button", { name: `${button} instead` });
  if (await other.isVisible()) await other.press("Enter");
  await field(page, "Name").fill(name);
  await field(page, "Password").fill(password);
  if (button === "Register") await field(page, "Repeat password").fill(repeated);
  await page.evaluate("scrollTo(0, 0)");
  await page.keyboard.press("Enter");
  await page.getByRole("progressbar").waitFor({ state: "hidden" });
  assert.deepEqual(await page.evaluate("outOfView"), []);
  const [status, alert] = [page.getByRole("status"), page.getByRole("alert")];
  return `${await status.textContent()}|${await alert.textContent()}`;
}

/** Runs in the page, and notes each report that is not wholly on the screen. */
function watchFeedback() {
  const feedback = document.getElementById("feedback");
  globalThis.outOfView = [];
  new MutationObserver(() => {
    const { top, bottom, height } = feedback.getBoundingClientRect();
    if (height && (top < 0 || bottom > innerHeight)) globalThis.outOfView.push(feedback.innerText);
  }).observe(feedback, { subtree: true, childList: true });
}

async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(
      await page.evaluate("axe.run({ preload: false }).then((found) => found.violations)"),
      [],
    );
  }
  const spills = (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length;
  assert.equal(await page.locator("html, form, section").evaluateAll(spills), 0);
}

testWith(browserProgram)("the example's page", async (t) => {
  const data = newFolder();
  let site = await startExample(t, data);
  const browser = await chromium.launch({ executablePath: locate(browserProgram) });
  t.after(() => browser.close());

  const [sent, faults] = [[], []];
  async function freshProfile() {
    const context = await browser.newContext({ viewport: { width: 320, height: 375 } });
    context.setDefaultTimeout(120_000);
    context.on("request", (request) => sent.push(request.url() + request.postData()));
    context.on("weberror", (error) => faults.push(error.error()));
    context.on(
      "console",
      (line) => /Security Policy/.test(line.text()) && faults.push(line.text()),
    );
    const page = await context.newPage();
    await page.goto(site.url);
    await page.evaluate(watchFeedback);
    return page;
  }
  const loggedIn = "Logged in as <b>zoë</b>. Both sides hold the same key.|";
  const wrong = "|Wrong name or password.";
  let page = await freshProfile();

  await t.test("a typo at registration sends nothing, and the passwords can be shown", async () => {
    assert.match(await submit(page, "Register", NAME, PASSWORD, "correct hose"), /^\|.* differ/);
    assert(!sent.some((request) => request.includes("/register")));
    const types = () =>
      page.locator("#password, #repeated").evaluateAll((all) => all.map(({ type }) => type));
    assert.deepEqual(await types(), ["password", "password"]);
    await field(page, "Show password").check();
    assert.deepEqual(await types(), ["text", "text"]);
    await assertAccessible(page);
  });

  await t.test("registers, with progress, and shows the name as text", async () => {
    await page.evaluate(`steps = new Set();
      new MutationObserver(() => progress.hidden || steps.add(progress.value))
        .observe(progress, { attributes: true })`);
    assert.equal(
      await submit(page, "Register", NAME, PASSWORD),
      "Registered as <b>zoë</b>. Now log in.|",
    );
    assert.deepEqual(await page.evaluate("[...steps]"), [0, 1, 2, 3, 4]);
    assert.equal(page.workers().length, 1);
    assert.equal(await page.locator("#status bdi").textContent(), "<b>zoë</b>");
    assert.equal(await field(page, "Password").getAttribute("type"), "password");
  });

  await t.test(
    "logs in from a fresh profile, in another spelling, with a new key each time",
    async () => {
      page = await freshProfile();
      const seen = new Set();
      for (const name of [NAME, " <B>ZOE\u0308</B> "]) {
        assert.equal(await submit(page, "Log in", name, PASSWORD), loggedIn);
        const [ours, theirs] = await page.getByRole("definition").allInnerTexts();
        assert.match(ours, /^([0-9a-f]{4} ?){4}$/);
        assert.equal(ours, theirs);
        seen.add(ours);
      }
      assert.equal(seen.size, 2);
      assert.match(
        (await rows(page)).join("\n"),
        /^Request to server\t113 kB\t\d+ ms\nResponse from server\t101 kB\t\d+ ms\nConfirmation to server\t123 B\t\d+ ms$/,
      );
      await assertAccessible(page);
    },
  );

  await t.test("a wrong password and an unknown name read the same", async () => {
    assert.equal(await submit(page, "Log in", NAME, "wrong"), wrong);
    assert.equal(await page.getByRole("definition").count(), 0);
    assert.equal(await submit(page, "Log in", "nobody", PASSWORD), wrong);
    await assertAccessible(page);
  });

  await t.test("a taken name", async () => {
    assert.match(await submit(page, "Register", NAME, "another"), /^\|That name is taken/);
  });

  await t.test("a name that hides a character, or turns the line around", async () => {
    for (const name of [`${NAME}\u200b`, "\u202enna"])
      assert.match(await submit(page, "Register", name, PASSWORD), /^\|.*invisible characters/);
  });

  await t.test("long names and passwords are kept whole, or refused", async () => {
    const [name, long] = ["n".repeat(64), "p".repeat(2000)];
    assert.match(await submit(page, "Register", name, `${long}1`), /^Registered/);
    assert.equal(await submit(page, "Log in", name, `${long}2`), wrong);
    assert.match(await submit(page, "Log in", name, `${long}1`), /^Logged in/);
    assert.match(await submit(page, "Log in", `${name}n`, `${long}1`), /^\|That name is too long/);
    assert.match(await submit(page, "Log in", name, "é".repeat(32_768)), /password is too long/);
  });

  await t.test("a proxy's refusals say what they are, and list no message", async () => {
    for (const [answer, problem] of [
      [{ status: 413, body: "<h1>Too large</h1>" }, /^\|A proxy .* too large/],
      [{ status: 429, headers: { "Retry-After": "30" } }, /too many requests.* in 30 seconds.$/],
      [{ status: 429, json: { error: "slow down" } }, /too many requests.* later.$/],
      [{ status: 502, body: "<h1>Bad gateway</h1>" }, /^\|The server is down/],
      [{ status: 200, body: "<h1>Hotel Wi-Fi</h1>" }, /is not the server’s/],
    ]) {
      await page.context().route("**/login/start", (route) => route.fulfill(answer), { times: 1 });
      assert.match(await submit(page, "Log in", NAME, PASSWORD), problem);
      assert.deepEqual(await rows(page), []);
    }
  });

  await t.test("a damaged record is no outage", async () => {
    new Table(join(data, "registrations")).set("fay", "AAAA");
    assert.match(await submit(page, "Log in", "fay", PASSWORD), /^\|.*record .* is damaged/);
  });

  await t.test("a server that is down, and then restarts", async (t) => {
    await site.stop();
    assert.match(await submit(page, "Log in", NAME, PASSWORD), /^\|The server is down/);
    assert.deepEqual(await rows(page), []);
    site = await startExample(t, data, new URL(site.url).port);
    assert.equal(await submit(page, "Log in", NAME, PASSWORD), loggedIn);

    await t.test("a throttled name, whose first five attempts came before", async () => {
      for (let left = 5; left > 0; left--)
        assert.equal(await submit(page, "Log in", NAME, "wrong"), wrong);
      const throttled = /^\|This name has had .* even with the right password.* in \d+ minutes.$/;
      assert.match(await submit(page, "Log in", NAME, PASSWORD), throttled);
      assert.equal(await submit(page, "Log in", "nobody", PASSWORD), wrong);
    });

    await t.test("a page whose worker does not load says so", async () => {
      const broken = await browser.newPage();
      await broken.context().route("**/worker.js", (route) => route.abort());
      await broken.goto(site.url);
      await broken.getByRole("alert").getByText("Reload it").waitFor();
      assert(await broken.getByRole("button", { name: "Log in", exact: true }).isDisabled());
    });
  });

  assert(sent.some((request) => request.includes("/login/finish{")));
  assert(!sent.some((request) => request.includes("horse")));
  assert.deepEqual(faults, []);
});
