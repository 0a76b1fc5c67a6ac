// The example from end to end, in Chromium.
import assert from "node:assert/strict";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { startExample } from "./example.js";
import { newFolder } from "./service.js";
import { browserProgram, locate, testWith } from "./support.js";

const NAME = "<b>Zoë</b>";
const PASSWORD = "correct horse";

/** Submits the form by keyboard, and gives what the page then announces, with its role. */
async function submit(page, button, name, password) {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(password);
  if (button === "Register") for (const key of ["Tab", "Tab"]) await page.keyboard.press(key);
  await page.keyboard.press("Enter");
  await page.getByRole("progressbar").waitFor({ state: "hidden" });
  const [status, alert] = [page.getByRole("status"), page.getByRole("alert")];
  return `${await status.textContent()}|${await alert.textContent()}`;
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
    const context = await browser.newContext({ viewport: { width: 320, height: 640 } });
    context.setDefaultTimeout(120_000);
    context.on("request", (request) => sent.push(request.url() + request.postData()));
    context.on("weberror", (error) => faults.push(error.error()));
    context.on(
      "console",
      (line) => /Security Policy/.test(line.text()) && faults.push(line.text()),
    );
    const page = await context.newPage();
    await page.goto(site.url);
    return page;
  }
  const loggedIn = "Logged in as <b>zoë</b>. Both sides hold the same key.|";
  const wrong = "|Wrong name or password.";
  let page = await freshProfile();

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
        (await page.getByRole("row").allInnerTexts()).slice(1).join("\n"),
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

  await t.test("a server that is down, and then restarts", async (t) => {
    await site.stop();
    assert.match(await submit(page, "Log in", NAME, PASSWORD), /^\|The server is down/);
    site = await startExample(t, data, new URL(site.url).port);
    assert.equal(await submit(page, "Log in", NAME, PASSWORD), loggedIn);

    await t.test("a throttled name, whose first five attempts came before", async () => {
      for (let left = 5; left > 0; left--)
        assert.equal(await submit(page, "Log in", NAME, "wrong"), wrong);
      const throttled = /^\|Too many attempts for this name. Try again in \d+ minutes.$/;
      assert.match(await submit(page, "Log in", NAME, PASSWORD), throttled);
      assert.equal(await submit(page, "Log in", "nobody", PASSWORD), wrong);
    });

    await t.test("a page whose worker does not load says so", async () => {
      const broken = await browser.newPage();
      await broken.context().route("**/worker.js", (route) => route.abort());
      await broken.goto(site.url);
      await broken.getByRole("alert").getByText("Reload it").waitFor();
      assert(await broken.getByRole("button", { name: "Log in" }).isDisabled());
    });
  });

  assert(sent.some((request) => request.includes("/login/finish{")));
  assert(!sent.some((request) => request.includes("horse")));
  assert.deepEqual(faults, []);
});
