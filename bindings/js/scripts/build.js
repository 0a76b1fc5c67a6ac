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
  const coding = 'import { TextDecoder, TextEncoder } from "../src/text-coding.js";\n';
  writeFileSync("generated/wasm.js", coding + readFileSync("generated/wasm.js", "utf8"));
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
  await bundle("index", "esm");
  await bundle("index", "cjs");
  await bundle("workerd", "esm", { external: ["./dmoprf.wasm"] });
  cpSync("generated/wasm_bg.wasm", "dist/esm/dmoprf.wasm");
  // Node imports CommonJS too, so `dmoprf/passwords` needs one copy, with one set of classes.
  // The platform lets `import` see its names.
  await bundle("passwords", "cjs", { platform: "node" });

  for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) {
    cpSync(join(repository, name), join("dist", name));
  }
  for (const bundled of ["@exodus/bytes", "fflate"]) {
    cpSync(join("node_modules", bundled, "LICENSE"), join("dist/licenses", bundled, "LICENSE"));
  }
}

/**
 * @param {string} entry
 * @param {"esm" | "cjs"} format
 * @param {import("esbuild").BuildOptions} options
 */
function bundle(entry, format, options = {}) {
  return build({
    entryPoints: [`src/${entry}.ts`],
    outdir: `dist/${format}`,
    format,
    platform: "neutral",
    target: "es2022",
    bundle: true,
    loader: { ".gz": "base64" },
    ...options,
  });
}

buildModule();
await buildPackage();
