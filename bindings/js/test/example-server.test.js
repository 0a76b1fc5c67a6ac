// What the example's server refuses, which its page never sends.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";

import { client } from "dmoprf";

import { example, startExample } from "./example.js";
import { newFolder } from "./service.js";
import { register, stretching } from "./support.js";

const { Table } = await import(join(example, "store.js"));
const { charge } = await import(join(example, "throttle.js"));
const { Tickets } = await import(join(example, "tickets.js"));

test("the example's server", async (t) => {
  const data = join(newFolder(), "data");
  const site = await startExample(t, data);

  async function post(route, body, type = "application/json") {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(site.url + route, {
      method: "POST",
      headers: { "Content-Type": type },
      body: text,
    });
    return { status: response.status, ...(await response.json()) };
  }
  const user = (userIdentifier, password) => ({
    userIdentifier,
    password,
    keyStretching: stretching(64),
  });

  /** Each gives the body of its last request. */
  async function beginRegistration(name, password) {
    const started = client.startRegistration(user(name, password));
    const { ticket, message } = await post("/register/start", {
      name,
      message: started.registrationRequest,
    });
    const finished = client.finishRegistration({
      ...started,
      password,
      registrationResponse: message,
    });
    return { ticket, message: finished.registrationRecord };
  }
  async function beginLogin(name, password) {
    const started = client.startLogin(user(name, password));
    const { ticket, message } = await post("/login/start", {
      name,
      message: started.startLoginRequest,
    });
    const finished = client.finishLogin({ ...started, password, loginResponse: message });
    return { ticket, message: finished?.finishLoginRequest };
  }

  await t.test("listens on loopback, and serves its own files only, under a policy", async () => {
    assert.match(site.url, /^http:\/\/127\.0\.0\.1:/);
    const worker = await fetch(`${site.url}/worker.js`);
    assert.match(worker.headers.get("content-security-policy"), /^default-src 'none'/);
    for (const path of ["/server.js", "/..%2fserver.js", "/login/start", "/constructor"]) {
      assert.equal((await fetch(site.url + path)).status, 404);
    }
  });

  await t.test("of two registrations that overlap, the first to finish stands", async () => {
    const [first, second] = [
      await beginRegistration("ann", "one"),
      await beginRegistration("ann", "two"),
    ];
    assert.equal((await post("/register/finish", first)).status, 200);
    assert.equal((await post("/register/finish", second)).status, 409);
    assert.equal((await post("/login/finish", await beginLogin("ann", "one"))).name, "ann");
  });

  await t.test("a ticket serves once, and only for its own login", async () => {
    const [one, two] = [await beginLogin("ann", "one"), await beginLogin("ann", "one")];
    assert.equal((await post("/register/finish", one)).status, 410);
    assert.equal((await post("/login/finish", { ...two, message: one.message })).status, 403);
    assert.equal((await post("/login/finish", two)).status, 410);
    assert.equal((await post("/login/finish", one)).status, 200);
    assert.equal((await post("/login/finish", one)).status, 410);
  });

  await t.test("registrations and logins share a name's attempts, even all at once", async () => {
    const routes = Array.from({ length: 14 }, (_, index) =>
      index % 2 ? "/login/start" : "/register/start",
    );
    const answers = await Promise.all(
      routes.map((route) => post(route, { name: "bob", message: "" })),
    );
    assert.deepEqual(answers.map(({ status }) => status).sort(), [
      ...Array(10).fill(400),
      ...Array(4).fill(429),
    ]);
  });

  await t.test("a name's last attempt", async () => {
    new Table(join(data, "attempts")).set("cy", { total: 2 ** 20 - 1, times: [] });
    await beginLogin("cy", "any");
    assert.match(
      (await post("/register/start", { name: "cy", message: "" })).problem,
      /Waiting will not help/,
    );
  });

  await t.test("bad bodies are refused with the cause", async () => {
    const { startLoginRequest: message } = client.startLogin(user("dee", "any"));
    for (const [body, cause] of [
      ...["{", "null", "[]", { name: ["dee"], message }].map((body) => [body, /JSON object/]),
      ...["", "Dee", "dee ", "d\0e", "\ud800", "d".repeat(65)].map((name) => [
        { name, message },
        /A name takes/,
      ]),
      [{ name: "dee", message: message.slice(4) }, /^startLoginRequest: /],
      [{ name: "../eve", message }, /proof was refused/],
    ]) {
      const { status, problem } = await post("/login/start", body);
      assert.equal(status, 400);
      assert.match(problem, cause);
    }
    assert.equal((await post("/login/start", { name: "dee", message }, "text/plain")).status, 415);
  });

  await t.test(
    "a body that is too long, or of unknown length, is refused before it comes",
    async () => {
      for (const length of [
        { "Content-Length": 128 * 1024 + 1 },
        { "Transfer-Encoding": "chunked" },
      ]) {
        const headers = { "Content-Type": "application/json", ...length };
        const call = request(`${site.url}/login/start`, { method: "POST", headers });
        call.flushHeaders();
        assert.equal((await once(call, "response"))[0].statusCode, 413);
        call.destroy();
      }
      assert.equal(site.log(), "");
    },
  );

  await t.test("a new name is one that SASLprep leaves alone, and that shows in full", async () => {
    const hidden = "\u200b\u200d\u200e\u202e\u2066\u2060\u00ad\u034f\ufe0f\u3164\u115f\u2800\u2028";
    const odd = ["a\u{e0041}n", "a  n", "a\u00a0n", "\uff41nn", "a\u05d0", "\u200b", "\u3164"];
    for (const name of [...Array.from(hidden, (character) => `an${character}n`), ...odd]) {
      const { status, problem } = await post("/register/start", { name, message: "" });
      assert.equal(status, 400);
      assert.match(problem, /invisible characters/, JSON.stringify(name));
    }
    for (const name of [
      "o'neil_2@example.com",
      "zoë ann",
      "שרה",
      "李明",
      "अनिल",
      "𠮷".repeat(64),
    ]) {
      const { problem } = await post("/register/start", { name, message: "" });
      assert.match(problem, /^registrationRequest: /, name);
    }
  });

  await t.test("a stored name that the profile would refuse still logs in", async () => {
    const name = "gil\u200d";
    const made = register(new Table(join(data, "secrets")).get("setup"), user(name, "one"));
    new Table(join(data, "registrations")).insert(name, made.registrationRecord);
    assert.equal((await post("/login/finish", await beginLogin(name, "one"))).name, name);
  });

  await t.test("a damaged record is named as one, and its cause is only logged", async () => {
    const folder = join(data, "registrations");
    const others = readdirSync(folder);
    new Table(folder).set("fay", "");
    const file = readdirSync(folder).find((name) => !others.includes(name));
    const message = client.startLogin(user("fay", "any")).startLoginRequest;
    for (const text of ['"AAAA"', '""', '"secret', "7"]) {
      writeFileSync(join(folder, file), text);
      const { status, problem } = await post("/login/start", { name: "fay", message });
      assert.equal(status, 500);
      assert.match(problem, /^The server’s record for this name is damaged/);
      assert.equal((await post("/register/start", { name: "fay", message })).status, 409);
    }
    await site.stop();
    assert.match(site.log(), /"fay": registrationRecord/);
    assert.doesNotMatch(site.log(), /secret/);
  });

  await t.test("its files are private, and it does not replace a lost setup", async (t) => {
    for (const path of ["", ...readdirSync(data, { recursive: true })]) {
      assert.equal(statSync(join(data, path)).mode & 0o077, 0, path);
      assert.doesNotMatch(path, /draft/);
    }
    rmSync(join(data, "secrets"), { recursive: true });
    await assert.rejects(startExample(t, data), /has registrations but no setup/);
  });
});

/** The seconds that the throttle asks for, with this cause, or 0. */
function wait(attempts, name, cause = /even with the right password/) {
  try {
    charge(attempts, name);
    return 0;
  } catch ({ message, headers }) {
    assert.match(message, cause);
    return Number(headers["Retry-After"]);
  }
}

test("the throttle's wait is exact, and a refused attempt does not add to it", (t) => {
  let now = 0;
  t.mock.method(Date, "now", () => now);
  const attempts = new Table(newFolder());
  for (; now < 10_000; now += 1000) assert.equal(wait(attempts, "ann"), 0);
  assert.equal(wait(attempts, "ann"), 1190);
  now = 1_199_999;
  assert.equal(wait(attempts, "ann"), 1);
  now += 1;
  assert.deepEqual([wait(attempts, "ann"), wait(attempts, "ann")], [0, 1]);
});

test("a ticket expires after two minutes", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const tickets = new Tickets();
  const [early, late] = [tickets.issue("early"), tickets.issue("late")];
  t.mock.timers.tick(119_999);
  assert.equal(tickets.redeem(early), "early");
  t.mock.timers.tick(1);
  assert.throws(() => tickets.redeem(late), { status: 410 });
});

test("new names have a rate of their own, which holds up no known one", (t) => {
  const attempts = new Map();
  t.mock.method(Date, "now", () => 2 ** 50);
  for (let name = 0; name < 200; name++) assert.equal(wait(attempts, String(name)), 0);
  assert.equal(wait(attempts, "new", /Yours is not at fault/), 1200);
  assert.deepEqual([wait(attempts, "0"), attempts.size], [0, 200]);
});
