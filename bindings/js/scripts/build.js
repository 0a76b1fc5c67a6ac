// @ts-check
// Builds dist/ from the Rust and the TypeScript.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

import { buildWasm } from "./build-wasm.js";
import { packageFolder, repository, run, target, workspace } from "./paths.js";

process.chdir(packageFolder);

/** Base64 compresses badly, so the module is compressed before the bundle takes it in. */
function buildModule() {
  const files = [
    join(buildWasm("dmoprf-wasm"), "dmoprf_wasm.wasm"),
    join(packageFolder, "generated"),
  ];
  run(
    "cargo",
    ["run", "--locked", "--target-dir", target, "-p", "dmoprf-bindgen", "--", ...files],
    workspace,
  );
  writeFileSync(
    "generated/wasm.gz",
    gzipSync(readFileSync("generated/wasm_bg.wasm"), { level: 9 }),
  );
}

/** Each format has its own copy of the types, which TypeScript reads as that format. */
async function buildPackage() {
  rmSync("dist", { recursive: true, force: true });
  const emit = ["--noEmit", "false", "--emitDeclarationOnly", "--outDir", "dist/esm"];
  run(process.execPath, ["node_modules/typescript/bin/tsc", ...emit]);
  cpSync("dist/esm", "dist/cjs", { recursive: true });
  writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');
  for (const format of /** @type {const} */ (["esm", "cjs"])) {
    await build({
      // Node imports CommonJS too, so `dmoprf/passwords` needs one copy, with one set of classes.
      entryPoints: format === "cjs" ? ["src/index.ts", "src/passwords.ts"] : ["src/index.ts"],
      outdir: `dist/${format}`,
      format,
      // For CommonJS, this lets Node's `import` see the names.
      platform: format === "cjs" ? "node" : "neutral",
      target: "es2022",
      bundle: true,
      loader: { ".gz": "base64" },
    });
  }
  for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) {
    cpSync(join(repository, name), join("dist", name));
  }
}

buildModule();
await buildPackage();
