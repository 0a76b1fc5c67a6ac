// The example, as a copy beside the installed package.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";

import { listen } from "./service.js";
import { repository } from "./support.js";

export const example = resolve(mkdtempSync("example-"));
process.on("exit", () => rmSync(example, { recursive: true }));
const filter = (path) => basename(path) !== "data";
cpSync(join(repository, "bindings/js/example"), example, { recursive: true, filter });

export const startExample = (t, data, port = "0") =>
  listen(t, process.execPath, [join(example, "server.js"), "--data", data, "--port", port]);
