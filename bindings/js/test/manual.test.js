// Runs the code in the guides.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { after, test } from "node:test";

import * as classical from "@serenity-kit/opaque";
import { server } from "dmoprf";

import { example, startExample } from "./example.js";
import { seal, Site, unseal, use } from "./moving-site.js";
import { command, newFolder, output, startEnrolled } from "./service.js";
import { logIn as logInWith, read, register, stretching, testWith } from "./support.js";

const folder = resolve(mkdtempSync("manual-"));
after(() => rmSync(folder, { recursive: true }));

function blocks(page, language) {
  const text = read(`docs/guide/${page}.md`).toString();
  const fenced = new RegExp(`^\`\`\`${language}\n(.*?)\n\`\`\`$`, "gms");
  return [...text.matchAll(fenced)].map(([, code]) => code);
}

/** Saves a page's programs, and gives the files' paths. */
function programs(page) {
  return blocks(page, "js").map((code, index) => {
    const file = join(folder, `${page}-${index}.js`);
    writeFileSync(file, code);
    return file;
  });
}

function program(page) {
  const [file, ...untested] = programs(page);
  assert.deepEqual(untested, []);
  return file;
}

test("the login works with the example's server", async (t) => {
  const data = newFolder();
  const { url } = await startExample(t, data);
  const { Table } = await import(join(example, "store.js"));
  const serverSetup = new Table(join(data, "secrets")).get("setup");
  const made = register(serverSetup, { userIdentifier: "ann", password: "right" });
  new Table(join(data, "registrations")).insert("ann", made.registrationRecord);

  const { fetch } = globalThis;
  t.mock.method(globalThis, "fetch", (route, options) => fetch(url + route, options));
  const { logIn } = await import(program("opaque-in-javascript"));
  assert.equal((await logIn("ann", "right")).exportKey, made.exportKey);
  assert.equal(await logIn("ann", "wrong"), undefined);
  await assert.rejects(logIn("", "right"), /answered 400/);
});

testWith(command)("the programs with Passwords print what they say", async (t) => {
  const { home } = await startEnrolled(t);
  const options = { cwd: home, env: { ...process.env, FORCE_COLOR: "0" } };
  const printed = programs("node").map((file) => output(process.execPath, [file], options));
  assert.deepEqual(await Promise.all(printed), blocks("node", "text"));
});

test("the rotation prints what it says", async () => {
  const options = { env: { ...process.env, FORCE_COLOR: "0" } };
  const [expected] = blocks("opaque-rotation", "text");
  assert.equal(await output(process.execPath, [program("opaque-rotation")], options), expected);
});

test("moving from @serenity-kit/opaque", async (t) => {
  writeFileSync(
    join(folder, "yours.js"),
    `export * from "${import.meta.resolve("./moving-site.js")}";`,
  );
  const { logIn } = await import(program("opaque-migration"));
  await classical.ready;

  const [userIdentifier, password, dataKey] = ["ann", "correct horse", "the key of her data"];
  const setups = { classical: classical.server.createSetup(), hybrid: server.createSetup() };
  const started = classical.client.startRegistration({ password });
  const answered = classical.server.createRegistrationResponse({
    ...started,
    userIdentifier,
    serverSetup: setups.classical,
  });
  const { registrationRecord, exportKey } = classical.client.finishRegistration({
    ...started,
    ...answered,
    password,
  });
  const before = { classical: registrationRecord, sealedKey: await seal(exportKey, dataKey) };
  const site = use(new Site(setups, { ann: before }));
  const device = new Set();

  /** What someone without the password sees. */
  async function probe(name) {
    site.log = [];
    assert.equal(await logIn(name, "a guess", new Set()), undefined);
    return site.log;
  }
  const stranger = await probe("nobody");

  await t.test("a wrong password or an interruption changes nothing", async () => {
    assert.deepEqual(await probe("ann"), stranger);
    site.broken = "/move/finish";
    await assert.rejects(logIn("ann", password, device), /is down/);
    site.broken = undefined;
    assert.deepEqual([site.users.ann, device.size], [before, 0]);
  });

  await t.test(
    "a login moves the user in three attempts, and keeps the data under a new export key",
    async () => {
      site.attempts = 0;
      assert.equal(await logIn("ann", password, device), dataKey);
      assert.deepEqual([Object.keys(site.users.ann), site.attempts], [["hybrid", "sealedKey"], 3]);
      await assert.rejects(unseal(exportKey, site.users.ann.sealedKey));

      site.log = [];
      assert.equal(await logIn("ann", password, new Set()), dataKey);
      assert.deepEqual(
        site.log.map(([route]) => route),
        ["/login/start", "/login/finish"],
      );
    },
  );

  await t.test("the new record has the costs that the classical one had by default", () => {
    const keyStretching = stretching(64 * 1024, 3, 4);
    const user = { userIdentifier, password, keyStretching };
    const begun = classical.client.startLogin({ password });
    const stored = { ...user, ...begun, serverSetup: setups.classical, registrationRecord };
    const answer = classical.server.startLogin(stored);
    assert.equal(classical.client.finishLogin({ ...stored, ...answer }).exportKey, exportKey);
    const moved = { serverSetup: setups.hybrid, registrationRecord: site.users.ann.hybrid };
    assert(logInWith(moved, user).finished);
  });

  await t.test("a user who has moved looks like any other name", async () => {
    assert.deepEqual(await probe("ann"), stranger);
  });

  await t.test("a server with the old record and setup passes on a new device only", async () => {
    use(new Site({ ...setups, hybrid: server.createSetup() }, { ann: before }));
    assert.equal(await logIn("ann", password, device), undefined);
    assert.equal(await logIn("ann", password, new Set()), dataKey);
  });
});
