// Hashes that the library cannot read by itself: custom ones, and those of a named format.
import assert from "node:assert/strict";
import { createHash, createHmac, randomBytes } from "node:crypto";

import { BadRecord, customHash, customParts, Passwords, WrongPassword } from "dmoprf/passwords";

import { command, startEnrolled } from "./service.js";
import { testWith } from "./support.js";

const SECRET = randomBytes(32);
const SETTING = "v1$sält";
/** Not in NFC, since the function must get what was typed. */
const PASSWORD = "cafe\u0301";
const peppered = (password, setting) =>
  createHmac("sha256", "pepper").update(setting).update(password).digest();

testWith(command)("with one server", async (t) => {
  const service = await startEnrolled(t, "--rate", "1000/h");
  const open = (customDigest) => new Passwords(service.folder, { customDigest });
  const digest = peppered(PASSWORD, SETTING);
  const hash = customHash(SETTING, digest);
  const record = await open().wrap(hash);

  await t.test("a login runs the function, and replaces the record", async () => {
    const passwords = open(async (...given) => peppered(...given));
    await assert.rejects(passwords.verify("cafe", record), WrongPassword);
    const { replacement } = await passwords.verify(PASSWORD, record);
    assert.equal((await open(assert.fail).verify(PASSWORD, replacement)).replacement, undefined);
    await assert.rejects(passwords.verify(PASSWORD, hash), /^BadRecord: .*wrap it first/);
  });

  await t.test("unwrap gives the setting and the digest back", async () => {
    const back = await open().unwrap(record, { grant: await service.grant("unwrap") });
    assert.deepEqual(customParts(back.hash), { setting: SETTING, digest });
    assert.equal(customParts(record), undefined);
  });

  await t.test("the function gets a copy of the password, which is wiped", async () => {
    let lent;
    const passwords = open((password, setting) => peppered((lent = password), setting));
    const password = Buffer.from(PASSWORD);
    const checking = passwords.verify(password, record);
    password.fill(1);
    await checking;
    assert.deepEqual([lent, lent.buffer.byteLength], [Buffer.alloc(6), 6]);
  });

  await t.test("an unknown user who is like such a record runs it too", async () => {
    const customDigest = t.mock.fn(peppered);
    const unknown = open(customDigest).verifyUnknown(PASSWORD, "nobody", SECRET, { like: record });
    await assert.rejects(unknown, WrongPassword);
    assert.equal(customDigest.mock.callCount(), 1);
  });

  await t.test("no fault of the function reads as a wrong password", async () => {
    const own = new Error("the pepper is out of reach");
    for (const [customDigest, expected] of [
      [undefined, BadRecord],
      [() => Promise.reject(own), (error) => error === own],
      [() => digest.toString("hex"), /^TypeError: the result of customDigest must be a Uint8Array/],
      [() => digest.subarray(1), /^RangeError: .* 31 bytes, where the wrapped digest has 32/],
    ]) {
      await assert.rejects(open(customDigest).verify(PASSWORD, record), expected);
    }
    assert.throws(() => open("sha256"), /customDigest must be a function/);
  });

  await t.test("what no record can hold is refused at once", () => {
    assert.throws(() => customHash("a\nb", digest), /control character/);
    assert.throws(() => customHash("s".repeat(200), digest), BadRecord);
    assert.throws(() => customHash("", digest.subarray(0, 4)), BadRecord);
    assert.throws(() => customHash("", "00ff"), TypeError);
  });

  await t.test("a bare digest needs its format's name", async () => {
    const md5 = createHash("md5").update("abc").digest("hex");
    await assert.rejects(open().wrap(md5), /name its format.*md5/);
    const wrapped = await new Passwords(service.folder, { format: "md5" }).wrap(md5);
    assert((await open().verify("abc", wrapped)).replacement);
    assert.throws(() => new Passwords(service.folder, { format: "md6" }), RangeError);
  });
});
