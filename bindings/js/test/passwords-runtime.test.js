// How the addon lives in a Node process.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { build } from "esbuild";

import { enrol, Passwords, Unavailable, WrongPassword } from "dmoprf/passwords";

import { command, newFolder, output, startEnrolled } from "./service.js";
import { testWith } from "./support.js";

const require = createRequire(import.meta.url);
const installed = dirname(require.resolve("dmoprf/package.json"));

/** The most rounds that a hash may have: a hundred times the work of a whole login. */
const SLOW_HASH = `pbkdf2_sha256$16777216$seasalt$${"A".repeat(43)}=`;

test("import and require give the same classes", () => {
  assert.equal(require("dmoprf/passwords").WrongPassword, WrongPassword);
});

test("a bundle for browsers cannot take it", async () => {
  const stdin = { contents: 'import "dmoprf/passwords"', resolveDir: "." };
  await assert.rejects(
    build({ stdin, bundle: true, write: false, logLevel: "silent" }),
    /Could not resolve "dmoprf\/passwords"/,
  );
});

test("the types resolve, and follow the arguments", async () => {
  const program = `import { Passwords, Throttled, type Unwrapped } from "dmoprf/passwords";
    const passwords = new Passwords("client", { costs: { memoryKib: 64, passes: 1 } });
    export const one: Promise<string> = passwords.wrap("");
    export const many: Promise<{ record: string }[]> = passwords.rewrap([""]);
    export const back: Promise<Unwrapped> = passwords.unwrap("", { grant: "" });
    export const wait = (error: unknown): number | undefined => error instanceof Throttled ? error.retryAfter : 0;
    export const outputs: Promise<{ outputs: string[] }> = passwords.evaluate("", ["", new Uint8Array()]);
    new Passwords("client", { customDigest: async (password, setting) => password.subarray(setting.length) });
    // @ts-expect-error
    passwords.verify("", null);`;
  const folder = newFolder();
  symlinkSync(dirname(installed), join(folder, "node_modules"));
  const files = ["program.mts", "program.cts"];
  for (const file of files) writeFileSync(join(folder, file), program);
  const options = "--strict --noEmit --skipDefaultLibCheck --module node16".split(" ");
  const words = [require.resolve("typescript/lib/tsc.js"), ...options, ...files];
  assert.equal(await output(process.execPath, words, { cwd: folder }), "");
});

test("without a usable addon the import works, and Passwords says how to build one", () => {
  const copy = join(newFolder(), "node_modules/dmoprf");
  cpSync(installed, copy, { recursive: true });
  rmSync(join(copy, "addon"), { recursive: true });
  const open = () => new (createRequire(copy)("dmoprf/passwords").Passwords)("client");
  assert.throws(open, { name: "BadSetup", message: /is missing.*npm pack/ });

  mkdirSync(join(copy, "addon"));
  writeFileSync(
    join(copy, `addon/${process.platform}-${process.arch}.node`),
    "for another C library",
  );
  assert.throws(
    open,
    (error) => /does not load here.*npm pack/.test(error.message) && error.cause instanceof Error,
  );
});

testWith(command)("with one server", async (t) => {
  const service = await startEnrolled(t);
  const record = await new Passwords(service.folder).hash("right");

  /** Runs a program, which must end by itself. */
  function run(body, env = {}) {
    const file = join(newFolder(), "program.cjs");
    writeFileSync(
      file,
      `const open = () => new (require(${JSON.stringify(require.resolve("dmoprf/passwords"))}).Passwords)(folder);
       const { folder, record, slow } = ${JSON.stringify({ folder: service.folder, record, slow: SLOW_HASH })};
       const { once } = require("node:events");
       (async () => { ${body} })();`,
    );
    return output(process.execPath, [file], { env: { ...process.env, ...env } });
  }

  await t.test(
    "a call goes through a relay on this very event loop, and times out if that stalls",
    async (t) => {
      let relaying = true;
      const sockets = [];
      const relay = createServer((near) => {
        const far = connect(new URL(service.url).port, "127.0.0.1");
        for (const socket of [near, far]) sockets.push(socket.on("error", () => undefined));
        if (relaying) near.pipe(far).pipe(near);
      });
      await once(relay.listen(0, "127.0.0.1"), "listening");
      t.after(() => (relay.close(), sockets.forEach((socket) => socket.destroy())));

      const folder = join(service.home, "relayed");
      await enrol(folder, `http://127.0.0.1:${relay.address().port}`, await service.invite());
      await assert.rejects(new Passwords(folder).verify("wrong", record), WrongPassword);
      relaying = false;
      await assert.rejects(
        new Passwords(folder, { timeoutMs: 50 }).verify("wrong", record),
        Unavailable,
      );
    },
  );

  await t.test(
    "a long hash holds up neither the event loop nor libuv's pool, nor an exit",
    async () => {
      const program = `
      open().verify("x", slow).catch(() => console.log("hashed"));
      await require("node:fs/promises").readFile(__filename);
      await open().verify("right", record);
      console.log("overtaken");
      process.exit();`;
      assert.equal(await run(program, { UV_THREADPOOL_SIZE: "1" }), "overtaken");
    },
  );

  await t.test("a process waits for a call, and ends when idle", async () => {
    const program = `globalThis.kept = open(); kept.verify("right", record).then(() => console.log("matched"));`;
    assert.equal(await run(program), "matched");
  });

  await t.test("worker threads come and go, even in the middle of a call", async () => {
    const program = `
      const { isMainThread, parentPort, Worker, workerData } = require("node:worker_threads");
      if (!isMainThread) {
        const passwords = open();
        await passwords.verify("right", record);
        if (workerData) passwords.hash("left unfinished");
        return parentPort.postMessage("matched");
      }
      async function work(interrupted) {
        const worker = new Worker(__filename, { workerData: interrupted });
        const ended = once(worker, "exit");
        console.log(...(await once(worker, "message")));
        if (interrupted) worker.terminate();
        await ended;
      }
      await work(true);
      await Promise.all([work(false), work(true)]);
      const passwords = open();
      await work(true);
      await passwords.verify("right", record);
      console.log("matched");`;
    assert.deepEqual((await run(program)).split("\n"), Array(5).fill("matched"));
  });

  await t.test("cluster workers make different records for one password", async () => {
    const program = `
      const cluster = require("node:cluster");
      console.log(await open().hash("same"));
      if (cluster.isPrimary) [cluster.fork(), cluster.fork()];
      else cluster.worker.disconnect();`;
    const records = new Set((await run(program)).split("\n"));
    assert.equal(records.size, 3);
    for (const made of records) await new Passwords(service.folder).verify("same", made);
  });
});
