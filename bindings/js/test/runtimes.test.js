// Runtimes that lack part of a browser or of Node: Cloudflare's workerd, and Jest's jsdom.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import { client, linear, server } from "dmoprf";
import { build } from "esbuild";

import { output } from "./service.js";
import { alice, register, round } from "./support.js";

const require = createRequire(import.meta.url);
const scratch = resolve(mkdtempSync("runtimes-"));
after(() => rmSync(scratch, { recursive: true }));

/** Serves the package's calls, and a whole round at any other path. */
const WORKER = `import * as dmoprf from "dmoprf";
  export default {
    async fetch(request) {
      try {
        await dmoprf.ready;
        const call = dmoprf.server[new URL(request.url).pathname.slice(1)];
        return Response.json(call ? call(await request.json()) : await (${round})(dmoprf));
      } catch ({ code, message }) {
        return Response.json({ code, message });
      }
    },
  };`;

/** Bundles the worker as Wrangler does, with each `.wasm` file as a module of its own, and runs it. */
async function startWorker(t, conditions) {
  const folder = mkdtempSync(join(scratch, "worker-"));
  const modules = ['(name = "worker.js", esModule = embed "worker.js")'];
  const setup = (bundler) =>
    bundler.onResolve({ filter: /\.wasm$/ }, ({ path, resolveDir }) => {
      cpSync(join(resolveDir, path), join(folder, "module.wasm"));
      modules.push('(name = "module.wasm", wasm = embed "module.wasm")');
      return { path: "./module.wasm", external: true };
    });
  await build({
    stdin: { contents: WORKER, resolveDir: "." },
    outfile: join(folder, "worker.js"),
    bundle: true,
    format: "esm",
    conditions,
    plugins: [{ name: "wasm", setup }],
  });
  const config = `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [(name = "main", worker = (modules = [${modules}], compatibilityDate = "2025-01-01"))],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
    );`;
  writeFileSync(join(folder, "config.capnp"), config);

  const words = ["serve", "config.capnp", "--control-fd=3"];
  const stdio = ["ignore", "inherit", "inherit", "pipe"];
  const workerd = spawn(require("workerd").default, words, { cwd: folder, stdio });
  t.after(() => workerd.kill("SIGKILL"));
  const [line] = await once(createInterface(workerd.stdio[3]), "line");
  const url = `http://127.0.0.1:${JSON.parse(line).port}`;
  return async (call, params) =>
    (await fetch(`${url}/${call}`, { method: "POST", body: JSON.stringify(params) })).json();
}

test("workerd runs both sides, and logs in a client of Node's", async (t) => {
  const post = await startWorker(t, ["workerd", "worker", "browser"]);
  assert.equal(await post("round"), "same keys");

  const stored = register(await post("createSetup", {}));
  const serverSetup = await post("activateKey", await post("addKey", stored.serverSetup));
  assert.equal(server.getKeyIds(serverSetup)[1], stored.keyId);
  const started = client.startLogin(alice);
  const answered = await post("startLogin", { ...stored, ...started, serverSetup });
  const login = client.finishLogin({ password: alice.password, ...started, ...answered });
  const { sessionKey } = await post("finishLogin", { ...answered, ...login });
  assert.deepEqual([sessionKey, login.exportKey], [login.sessionKey, stored.exportKey]);
});

test("workerd names the export condition that a bundler left out", async (t) => {
  const post = await startWorker(t, ["browser"]);
  const { code, message } = await post("round");
  assert.equal(code, "unsupported");
  assert.match(message, /disallowed.*condition "workerd"/);
});

test("Jest with jsdom, as CommonJS and as a module", async () => {
  const query = { serverKey: linear.server.createKey(), tag: "\ufeffé", input: "李🔑\u{10ffff}" };
  const tests = `test("it runs, and encodes text as Node does", async () => {
      expect(navigator.userAgent).toMatch("jsdom");
      expect(await (${round})(dmoprf)).toBe("same keys");
      const { output } = dmoprf.linear.server.evaluate(${JSON.stringify(query)});
      expect(output).toBe("${linear.server.evaluate(query).output}");
      expect(() => dmoprf.server.createSetup({ tenant: "é" })).toThrow(dmoprf.DmoprfError);
    }, 120000);`;
  writeFileSync(join(scratch, "a.test.cjs"), `const dmoprf = require("dmoprf"); ${tests}`);
  writeFileSync(join(scratch, "b.test.mjs"), `import * as dmoprf from "dmoprf"; ${tests}`);
  const cacheDirectory = join(scratch, "cache");
  const config = JSON.stringify({ rootDir: scratch, testEnvironment: "jsdom", cacheDirectory });
  const jest = [require.resolve("jest/bin/jest"), "--config", config, "--runInBand", "--json"];
  for (const words of [
    [...jest, "a.test"],
    ["--experimental-vm-modules", ...jest, "b.test"],
  ]) {
    assert.equal(JSON.parse(await output(process.execPath, words)).numPassedTests, 1);
  }
});
