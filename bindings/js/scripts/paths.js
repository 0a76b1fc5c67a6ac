// @ts-check
import { spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const packageFolder = fileURLToPath(new URL("..", import.meta.url));
export const repository = resolve(packageFolder, "../..");
export const workspace = join(packageFolder, "wasm");
export const target = resolve(process.env.CARGO_TARGET_DIR ?? join(repository, "target/bindings"));

/**
 * Runs a program with its output on standard error, which leaves npm's own on standard output.
 *
 * @param {string} program
 * @param {string[]} words
 * @param {string} cwd
 */
export function run(program, words, cwd = packageFolder) {
  const { error, status } = spawnSync(program, words, { cwd, stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error(`${program} failed: ${error?.message ?? "see above"}`);
}
