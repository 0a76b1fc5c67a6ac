// @ts-check
// Packs dist/, installs the tarball outside the checkout, and runs a copy of test/ there.
// Arguments choose files, as in `npm test -- opaque vectors`.
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { packageFolder, repository, run } from "./paths.js";

const manifest = JSON.parse(readFileSync(join(packageFolder, "package.json"), "utf8"));

/** @param {string[]} words @param {string} cwd */
function npm(words, cwd) {
  run(process.execPath, [process.env.npm_execpath ?? "", "--loglevel=error", ...words], cwd);
}

const project = mkdtempSync(join(tmpdir(), "dmoprf-test-"));
try {
  npm(["pack", "--pack-destination", project], packageFolder);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  npm(["install", "--offline", "--no-audit", `./dmoprf-${manifest.version}.tgz`], project);
  for (const tool of Object.keys(manifest.devDependencies)) {
    const link = join(project, "node_modules", tool);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(packageFolder, "node_modules", tool), link, "junction");
  }
  cpSync(join(packageFolder, "test"), join(project, "test"), { recursive: true });

  const chosen = process.argv.slice(2).map((name) => `${name}.test.js`);
  const all = readdirSync(join(project, "test")).filter((name) => name.endsWith(".test.js"));
  const files = (chosen.length ? chosen : all).map((name) => join("test", name));
  process.env.DMOPRF_REPOSITORY = repository;
  run(process.execPath, ["--test", "--test-reporter=spec", ...files], project);
} finally {
  rmSync(project, { recursive: true });
}
