// @ts-check
// Builds dist/ from the Rust and the TypeScript.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { build } from "esbuild";

import { packageFolder, repository, run, target } from "./paths.js";

const TRIPLE = "wasm32-unknown-unknown";
process.chdir(packageFolder);

function buildModule() {
  const library = execFileSync("rustc", ["--print", "target-libdir", "--target", TRIPLE]);
  if (!existsSync(library.toString().trim())) run("rustup", ["target", "add", TRIPLE]);

  // Panic locations would otherwise publish the builder's folders.
  const folders = {
    cargo: process.env.CARGO_HOME ?? join(homedir(), ".cargo"),
    dmoprf: repository,
  };
  const remap = Object.entries(folders).map(([to, from]) => `--remap-path-prefix=${from}=${to}`);
  const flags = `target.${TRIPLE}.rustflags=${JSON.stringify(remap)}`;
  const common = ["--locked", "--target-dir", target];
  run("cargo", ["build", ...common, "--release", "--target", TRIPLE, "--config", flags], "wasm");

  const files = [
    join(target, TRIPLE, "release/dmoprf_wasm.wasm"),
    join(packageFolder, "generated"),
  ];
  run("cargo", ["run", ...common, "-p", "dmoprf-bindgen", "--", ...files], "wasm");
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
      loader: { ".wasm": "base64" },
    });
  }
  for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) {
    cpSync(join(repository, name), join("dist", name));
  }
}

buildModule();
await buildPackage();
