// @ts-check
// Builds this platform's addon for `dmoprf/passwords`. Those of other platforms stay in addon/.
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";

import { packageFolder, run, target } from "./paths.js";

/** @type {Record<string, string>} */
const LIBRARIES = { darwin: "libdmoprf_node.dylib", win32: "dmoprf_node.dll" };

run(
  "cargo",
  ["build", "--locked", "--release", "--target-dir", target],
  join(packageFolder, "native"),
);

const addon = join(packageFolder, "addon", `${process.platform}-${process.arch}.node`);
mkdirSync(join(packageFolder, "addon"), { recursive: true });
// Writing over it would crash a process that has it loaded.
rmSync(addon, { force: true });
copyFileSync(join(target, "release", LIBRARIES[process.platform] ?? "libdmoprf_node.so"), addon);
