// @ts-check
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { repository, run, target, workspace } from "./paths.js";

const TRIPLE = "wasm32-unknown-unknown";

/**
 * Builds a crate of wasm/ for WebAssembly, and gives the folder that holds the result.
 *
 * @param {string} crate
 */
export function buildWasm(crate) {
  const library = execFileSync("rustc", ["--print", "target-libdir", "--target", TRIPLE]);
  if (!existsSync(library.toString().trim())) run("rustup", ["target", "add", TRIPLE]);

  // Panic locations would otherwise publish the builder's folders.
  const folders = {
    cargo: process.env.CARGO_HOME ?? join(homedir(), ".cargo"),
    dmoprf: repository,
  };
  const remap = Object.entries(folders).map(([to, from]) => `--remap-path-prefix=${from}=${to}`);
  const flags = [
    "--target",
    TRIPLE,
    "--config",
    `target.${TRIPLE}.rustflags=${JSON.stringify(remap)}`,
  ];
  run(
    "cargo",
    ["build", "--locked", "--release", "--target-dir", target, "-p", crate, ...flags],
    workspace,
  );
  return join(target, TRIPLE, "release");
}
