// A real `dmoprf server run`, and other programs, for one test.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import { repository } from "./support.js";

export const command = join(repository, "target/debug/dmoprf");

const scratch = mkdtempSync(join(tmpdir(), "dmoprf-js-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
export const newFolder = () => mkdtempSync(join(scratch, "test-"));

export async function output(program, words, { input = "", ...options } = {}) {
  const running = promisify(execFile)(program, words, { timeout: 120_000, ...options });
  running.child.stdin.end(input);
  return (await running).stdout.trim();
}

/** Starts a server that prints its URL, and stops it after the test. */
export async function listen(t, program, words) {
  const child = spawn(program, words);
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const closed = once(child, "close");
  const stop = () => (child.kill("SIGKILL"), closed);
  t.after(stop);
  for await (const line of createInterface(child.stdout)) {
    return { url: line.match(/https?:\S+/)[0], stop, log: () => log };
  }
  await closed;
  throw new Error(`the server did not start: ${log}`);
}

export async function startService(t, ...options) {
  const home = newFolder();
  const run = (words, input) => output(command, words, { cwd: home, input });
  const admin = (action, ...words) => run(["server", action, "--dir", "server", ...words]);
  const serving = ["server", "run", "--dir", join(home, "server"), ...options];
  const serve = (address) => listen(t, command, [...serving, "--listen", address]);
  await admin("init", "--disposable");
  const { url, stop } = await serve("127.0.0.1:0");
  const invite = (tenant = "shop") => admin("invite", "--tenant", tenant);
  const grant = (right) => admin("grant", "--tenant", "shop", right);
  const restart = () => serve(new URL(url).host);
  return { home, folder: join(home, "client"), url, run, admin, invite, grant, stop, restart };
}

/** The same, with a client that the command enrolled. */
export async function startEnrolled(t, ...options) {
  const service = await startService(t, ...options);
  const words = ["client", "init", "--dir", "client", "--server", service.url, "--invite", "-"];
  await service.run(words, await service.invite());
  return service;
}
