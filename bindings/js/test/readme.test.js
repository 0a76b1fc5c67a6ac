import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

test("the README's programs run, and what they say is equal is", () => {
  const readme = readFileSync(
    new URL("README.md", import.meta.resolve("dmoprf/package.json")),
    "utf8",
  );
  const programs = [...readme.matchAll(/```js\n(.*?)```/gs)].map(([, program]) => program);
  const checked = programs.filter((program) => program.includes('from "dmoprf"'));
  assert.equal(checked.length, 3);
  for (const program of checked) {
    const yours = "const users = new Map(), limiter = { take: async () => true };";
    const input = yours + program.replace(/^\/\/ (\S+ === .*?)(, and .*)?$/m, "console.log($1)");
    assert.equal(
      execFileSync(process.execPath, ["--input-type=module"], { input }).toString(),
      "true\n",
    );
  }
});
