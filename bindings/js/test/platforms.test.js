// The ways in which a program can load the package.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { after, test } from "node:test";
import { Worker } from "node:worker_threads";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";
import { chromium } from "playwright-core";

import { browserProgram, locate, round, testWith } from "./support.js";

const require = createRequire(import.meta.url);
const moduleFile = new URL(import.meta.resolve("dmoprf"));
const scratch = mkdtempSync("scratch-");
after(() => rmSync(scratch, { recursive: true }));

const node = (...words) =>
  execFileSync(process.execPath, words, { encoding: "utf8", stdio: "pipe" }).trim();
const commonJs = (code, ...flags) => node(...flags, "--input-type=commonjs", "-e", code);

test("CommonJS, also on a Node that cannot require a module", () => {
  assert.match(require.resolve("dmoprf"), /cjs/);
  assert.equal(commonJs(`(${round})(require("dmoprf")).then(console.log)`), "same keys");
});

test("a worker thread", async () => {
  const code = `import("dmoprf").then(${round}).then((result) => require("worker_threads").parentPort.postMessage(result))`;
  assert.deepEqual(await once(new Worker(code, { eval: true }), "message"), ["same keys"]);
});

test("a call before `ready`, and a platform without WebAssembly, are named", () => {
  const early =
    'try { require("dmoprf").server.createSetup() } catch (error) { console.log(error.code) }';
  assert.equal(commonJs(early), "not-ready");
  const without =
    'delete globalThis.WebAssembly; require("dmoprf").ready.catch((error) => console.log(error.message))';
  assert.match(commonJs(without), /needs WebAssembly with SIMD/);
});

test("costs that the platform's memory cannot hold leave the module usable", () => {
  const code = `const dmoprf = require("dmoprf");
    dmoprf.ready.then(() => dmoprf.client.startLogin({ userIdentifier: "", password: "", keyStretching: "rfc-recommended" }))
      .catch(async (error) => console.log(error.code, await (${round})(dmoprf)))`;
  assert.equal(commonJs(code, "--wasm-max-mem-pages=1024"), "out-of-memory same keys");
});

test("the download is at most 400 kB gzipped", () => {
  assert(gzipSync(readFileSync(moduleFile)).length <= 400_000);
});

test("the types resolve, and insist on the rate limiter", () => {
  const program = `import { client, linear, server, type KeyStretching } from "dmoprf";
    const keyStretching: KeyStretching = "memory-constrained";
    const started: client.StartLoginResult = client.startLogin({ userIdentifier: "a", password: "b", keyStretching });
    const params = { serverSetup: linear.server.createKey(), userIdentifier: "a", registrationRecord: null, ...started };
    export const answer: string = server.startLogin({ ...params, attemptAllowed: true }).loginResponse;
    // @ts-expect-error
    server.startLogin(params);`;
  const files = ["mts", "cts", "ts"].map((extension) => join(scratch, `program.${extension}`));
  for (const file of files) writeFileSync(file, program);
  const tsc = [require.resolve("typescript/lib/tsc.js"), "--strict", "--noEmit", "--lib", "es2022"];
  assert.equal(node(...tsc, "--module", "node16", files[0], files[1]), "");
  assert.equal(node(...tsc, "--module", "esnext", "--moduleResolution", "bundler", files[2]), "");
});

testWith(browserProgram)("Chromium, in a page and a worker, bundled or not", async (t) => {
  const program = (opening) => `${opening};
    (${round})(dmoprf).catch(String).then((result) => {
      if (globalThis.document) document.body.textContent = result;
      else postMessage(result);
    });`;
  const bundle = async (contents) => {
    const stdin = { contents, resolveDir: "." };
    return (await build({ stdin, bundle: true, minify: true, write: false })).outputFiles[0].text;
  };
  const files = {
    "/dmoprf.js": readFileSync(moduleFile),
    "/plain.js": program('import * as dmoprf from "/dmoprf.js"'),
    "/bundled.js": await bundle(program('import * as dmoprf from "dmoprf"')),
    "/required.js": await bundle(program('const dmoprf = require("dmoprf")')),
    "/plain": '<body><script type="module" src="/plain.js"></script>',
    "/bundled": '<body><script src="/bundled.js"></script>',
    "/required": '<body><script src="/required.js"></script>',
  };
  const site = createServer(({ url }, response) => {
    response.setHeader("content-type", url.endsWith(".js") ? "text/javascript" : "text/html");
    response.setHeader(
      "content-security-policy",
      "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'",
    );
    response.end(files[url]);
  }).listen(0, "127.0.0.1");
  t.after(() => site.close());

  const browser = await chromium.launch({ executablePath: locate(browserProgram) });
  t.after(() => browser.close());
  const page = await browser.newPage();
  for (const [name, type] of [
    ["plain", "module"],
    ["bundled", "classic"],
    ["required", "classic"],
  ]) {
    await page.goto(`http://127.0.0.1:${site.address().port}/${name}`);
    assert.equal(await page.locator("body", { hasText: /\S/ }).textContent(), "same keys");
    const inWorker = ([url, type]) =>
      new Promise((resolve, reject) => {
        const worker = new globalThis.Worker(url, { type });
        Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject });
      });
    assert.equal(await page.evaluate(inWorker, [`/${name}.js`, type]), "same keys");
  }
});
