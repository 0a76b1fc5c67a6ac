import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { Passwords, ResponseRejected, Unavailable } from "dmoprf/passwords";

import { command, startEnrolled } from "./service.js";
import { testWith } from "./support.js";

testWith(command)("with one server", async (t) => {
  const service = await startEnrolled(t, "--rate", "1000/h");
  const passwords = new Passwords(service.folder);
  const ofTag = (tag) => ["--dir", "server", "--tenant", "shop", "--tag", tag];
  const publicKeyOf = (tag) => service.run(["server", "public-key", ...ofTag(tag)]);
  const plain = async (tag, inputs) =>
    (await service.run(["server", "eval", "--lines", ...ofTag(tag)], inputs.join("\n"))).split(
      "\n",
    );
  const publicKey = await publicKeyOf("pins");

  await t.test("more inputs than one request takes come in order, with progress", async () => {
    const inputs = Array.from({ length: 17 }, (_, index) => "é".repeat(index));
    const done = [];
    const first = await passwords.evaluate("pins", inputs, { onProgress: (n) => done.push(n) });
    assert.deepEqual(first.outputs, await plain("pins", inputs));
    assert.deepEqual([first.assurance, first.publicKey, done], ["first-use", publicKey, [16, 17]]);

    const bytes = await passwords.evaluate(Buffer.from("pins"), [Buffer.from("é")]);
    assert.deepEqual(bytes, { ...first, outputs: [first.outputs[1]], assurance: "pinned" });
    assert.deepEqual((await passwords.evaluate("pins", [])).outputs, []);
  });

  await t.test("another key than the pinned or the given one gives no output", async () => {
    const pins = join(service.folder, "public-keys");
    const [pin] = readdirSync(pins, { recursive: true }).filter((path) => path.includes("/"));
    writeFileSync(join(pins, pin), await publicKeyOf("other"));
    await assert.rejects(passwords.evaluate("pins", ["a"]), ResponseRejected);
    await assert.rejects(passwords.evaluate("other", ["a"], { publicKey }), ResponseRejected);

    const { outputs, assurance } = await passwords.evaluate("pins", ["a"], { unverified: true });
    assert.deepEqual([outputs, assurance], [await plain("pins", ["a"]), "unverified"]);
    writeFileSync(join(pins, pin), publicKey);
    assert.equal((await passwords.evaluate("pins", ["a"], { publicKey })).assurance, "given");
  });

  await t.test("a pinned tag under another key id warns", async () => {
    await service.admin("rotate");
    const keys = await service.run(["client", "keys", "--dir", "client"]);
    const [keyId] = keys
      .split("\n")
      .find((line) => /\bactive\b/.test(line))
      .match(/[0-9a-f]{8,}/);
    const emitted = once(process, "warning");
    const evaluated = await passwords.evaluate("pins", ["a"], { keyId });
    assert.match(evaluated.warning, /pinned under the key id/);
    const [{ name, message }] = await emitted;
    assert.deepEqual([evaluated.keyId, name, message], [keyId, "DmoprfWarning", evaluated.warning]);
  });

  await t.test("a bad argument, or a fault of onProgress, rejects", async () => {
    const onProgress = () => assert.fail("of the caller");
    for (const [words, expected] of [
      [["pins", "a"], /^TypeError: inputs must be an array/],
      [["pins", ["a", 1]], /^TypeError: inputs\[1\]/],
      [["pins", ["a", "b".repeat(70_000)]], /^RangeError: the input at index 1/],
      [["t".repeat(70_000), ["a"]], RangeError],
      [["pins", ["a"], { publicKey: "00" }], RangeError],
      [["pins", ["a"], { publicKey, unverified: true }], /give only one/],
      [["pins", ["a"], { public_key: publicKey }], /has no "public_key"/],
      [["pins", ["a"], { unverified: true, onProgress }], /of the caller/],
    ]) {
      await assert.rejects(passwords.evaluate(...words), expected);
    }
  });

  await t.test("an outage is no rejected response", async () => {
    await service.stop();
    await assert.rejects(passwords.evaluate("pins", ["a"]), Unavailable);
  });
});
