import assert from "node:assert/strict";
import { pbkdf2Sync, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { runInNewContext } from "node:vm";

import * as exported from "dmoprf/passwords";

import { command, newFolder, output, startEnrolled, startService } from "./service.js";
import { testWith } from "./support.js";

const test = testWith(command, "openssl");
const { Passwords, enrol, MAX_BATCH, PasswordsError, WrongPassword, PasswordTooLong, PasswordCut } =
  exported;
const {
  BadGrant,
  BadRecord,
  BadSetup,
  PasswordEmpty,
  Refused,
  Throttled,
  Unavailable,
  UnknownKey,
} = exported;

const CURRENT = { replacement: undefined, replacementError: undefined, sentReceipt: false };
const SECRET = randomBytes(32);
/** From `openssl passwd -5 -salt saltsalt abc`. */
const CRYPT_OF_ABC = "$5$saltsalt$yq1e3uCn05golCpAZpAtIJ0t3Ir9d/WUXXo2ps/jrkD";

const djangoHash = (password) =>
  `pbkdf2_sha256$1000$seasalt$${pbkdf2Sync(password, "seasalt", 1000, 32, "sha256").toString("base64")}`;

/** A record of format 1 under the same key, which no password matches. */
function olderLike(record) {
  const [r, salt, hash] = [32, 16, 32].map((size) =>
    randomBytes(size).toString("base64").replaceAll("=", ""),
  );
  return `$dmoprf$v=1$${record.match(/k=\w+/)},h=argon2id,hv=19,m=8,t=1,p=1,l=32,n=nfc,r=${r}$${salt}$${hash}`;
}

test("no error is a kind of another, and each has its class's name", () => {
  const kinds = Object.values(exported).filter(
    (value) => value.prototype instanceof PasswordsError,
  );
  assert.equal(new Set(kinds).size, 13);
  for (const Kind of kinds) {
    assert.equal(Object.getPrototypeOf(Kind), PasswordsError);
    assert.equal(exported[new Kind("").name], Kind);
  }
});

test("with one server", async (t) => {
  const service = await startEnrolled(t, "--rate", "1000/h");
  const passwords = new Passwords(service.folder);
  const record = await passwords.hash("café");

  await t.test(
    "only the right password matches, as text in either normal form or as bytes",
    async () => {
      const otherRealm = runInNewContext(
        "new Uint8Array([0, 99, 97, 102, 195, 169, 0]).subarray(1, 6)",
      );
      for (const right of ["caf\u00e9", "cafe\u0301", Buffer.from("café"), otherRealm]) {
        assert.deepEqual(await passwords.verify(right, record), CURRENT);
      }
      for (const wrong of ["cafe", "café\0", "", new Uint8Array()]) {
        await assert.rejects(passwords.verify(wrong, record), WrongPassword);
      }
      await assert.rejects(passwords.verifyUnknown("café", "nobody", SECRET), WrongPassword);
    },
  );

  await t.test("records cross with the command both ways", async () => {
    const verify = ["password", "verify", "--dir", "client", "--raw"];
    for (const password of ["pässword", Buffer.from([0xff, 0, 0xfe])]) {
      const theirs = await service.run(["password", "hash", "--dir", "client", "--raw"], password);
      assert.deepEqual(await passwords.verify(password, theirs), CURRENT);
      assert.equal(await service.run([...verify, await passwords.hash(password)], password), "");
    }
    await assert.rejects(service.run([...verify, record], "wrong"), { code: 1 });
  });

  await t.test(
    "bytes are copied before the call returns, and the caller's are left alone",
    async () => {
      const password = Buffer.from("café");
      const calls = [passwords.hash(password), passwords.verify(password, record)];
      assert.equal(password.toString(), "café");
      password.fill(0);
      const [made] = await Promise.all(calls);
      assert.deepEqual(await passwords.verify("café", made), CURRENT);
    },
  );

  await t.test("calls at once each get their own answer", async () => {
    const tries = Array.from({ length: 12 }, (_, index) => (index % 3 ? "wrong" : "café"));
    const answers = tries.map((password) =>
      passwords.verify(password, record).then(
        () => "café",
        (error) => error.name,
      ),
    );
    assert.deepEqual(
      await Promise.all(answers),
      tries.map((password) => password.replace("wrong", "WrongPassword")),
    );
  });

  await t.test(
    "a wrapped hash takes its password, and gives way to an ordinary record",
    async () => {
      const [one, two] = await passwords.wrap([djangoHash("one"), djangoHash("two")]);
      await assert.rejects(passwords.verify("one", two), WrongPassword);
      const matches = [
        await passwords.verify("one", one),
        await passwords.verify("one", await passwords.wrap(djangoHash("one"))),
      ];
      for (const { replacement } of matches)
        assert.deepEqual(await passwords.verify("one", replacement), CURRENT);
      for (const call of ["wrap", "rewrap", "unwrap"])
        assert.deepEqual(await passwords[call]([]), []);
    },
  );

  await t.test("one call migrates a user, and logs them in again", async () => {
    const old = djangoHash("right");
    const { replacement } = await passwords.verify("right", old);
    assert.deepEqual(await passwords.verify("right", replacement), CURRENT);
    for (const stored of [old, replacement])
      await assert.rejects(passwords.verify("wrong", stored), WrongPassword);

    const strict = new Passwords(service.folder, { recordsOnly: true });
    assert.deepEqual(await strict.verify("right", replacement), CURRENT);
    await assert.rejects(strict.verify("right", old), { name: "BadRecord", message: /wrap it/ });
  });

  await t.test("cutAtNul", async () => {
    await assert.rejects(
      passwords.verify("abc\0d", await passwords.wrap(CRYPT_OF_ABC)),
      WrongPassword,
    );
    const cut = await passwords.verify(
      "abc\0d",
      await passwords.wrap(CRYPT_OF_ABC, { cutAtNul: true }),
    );
    const unwrapped = await passwords.verify("abc\0d", CRYPT_OF_ABC, { cutAtNul: true });
    assert.equal(cut.replacement, undefined);
    assert(
      cut.replacementError instanceof PasswordCut &&
        unwrapped.replacementError instanceof PasswordCut,
    );
  });

  await t.test("other costs call for a replacement", async () => {
    const cheap = new Passwords(pathToFileURL(service.folder), {
      costs: { memoryKib: 64, passes: 3, lanes: 2 },
    });
    const { replacement } = await cheap.verify("café", record);
    const words = "password verify --dir client --memory 64 --passes 3 --lanes 2".split(" ");
    assert.notEqual(replacement, undefined);
    assert.equal(await service.run([...words, replacement], "café"), "");
  });

  await t.test("bad arguments reject with the cause, and no secret", async () => {
    const long = "é".repeat(32_768);
    const moved = new Uint8Array(4);
    structuredClone(moved, { transfer: [moved.buffer] });
    const cases = [
      [() => passwords.hash(moved), TypeError, /detached/],
      [() => passwords.hash(), TypeError, /must be a string or a Uint8Array, but is undefined/],
      [() => passwords.hash(["hunter2"]), TypeError, /password must be/],
      [() => passwords.hash(new Uint16Array(4)), TypeError, /password must be/],
      [() => passwords.hash("hunter2\ud800"), TypeError, /surrogate/],
      [() => passwords.hash(""), PasswordEmpty, /empty/],
      [() => passwords.hash(long), PasswordTooLong, /65535 bytes/],
      [() => passwords.verify("hunter2", null), TypeError, /record must be a string, but is null/],
      [() => passwords.verify(record, "hunter2"), BadRecord, /begins with/],
      [() => passwords.verify("hunter2", record.slice(0, -1)), BadRecord, /damaged/],
      [() => passwords.verify("hunter2", long), BadRecord, /length is 65536, outside/],
      [async () => passwords.needsRehash("hunter2"), BadRecord, /format/],
      [() => passwords.verifyUnknown("x", 7, SECRET), TypeError, /name must be/],
      [
        () => passwords.verifyUnknown("x", "ann", "hunter2"),
        TypeError,
        /secret must be a Uint8Array/,
      ],
      [
        () => passwords.verifyUnknown("x", "ann", SECRET.subarray(1)),
        RangeError,
        /32 random bytes/,
      ],
      [() => passwords.wrap([djangoHash("x"), "hunter2"]), BadRecord, /at index 1/],
      [() => passwords.wrap([djangoHash("x"), null]), TypeError, /hashes\[1\] must be a string/],
      [() => passwords.wrap(Array(MAX_BATCH + 1).fill("")), RangeError, /at most 256/],
      [() => passwords.wrap(CRYPT_OF_ABC, { cutAtNull: true }), TypeError, /no "cutAtNull"/],
      [() => passwords.rewrap({}), TypeError, /records must be a string or an array/],
      [() => passwords.unwrap(record, { grant: "hunter2" }), BadGrant, /no grant/],
      [() => passwords.unwrap(record, "hunter2"), TypeError, /options must be an object/],
      [() => enrol(join(service.home, "new"), service.url, "hunter2"), BadSetup, /invitation/],
    ];
    for (const [call, Kind, cause] of cases) {
      await assert.rejects(call(), (error) => {
        assert.equal(error.constructor, Kind, error.stack);
        assert.match(error.message, cause);
        return !inspect(error).includes("hunter2");
      });
    }
    assert.equal((await passwords.rewrap(Array(MAX_BATCH).fill(record))).length, MAX_BATCH);
    assert.deepEqual(
      await passwords.verify(long.slice(1) + "e", await passwords.hash(long.slice(1) + "e")),
      CURRENT,
    );
  });

  await t.test("the constructor throws for bad options and a bad folder", () => {
    const open = (options) => () => new Passwords(service.folder, options);
    assert.throws(() => new Passwords(), /TypeError: folder must be a string/);
    assert.throws(() => new Passwords(service.home), /BadSetup: .* holds no client.*client init/);
    assert.throws(
      open({ timeout: 5 }),
      /TypeError: options has no "timeout"; it takes costs, timeoutMs/,
    );
    assert.throws(open({ minLayers: 9 }), /RangeError: .*layers must be 1 to 8/);
    assert.throws(open({ timeoutMs: 0 }), /RangeError: timeoutMs/);
    assert.throws(open({ costs: { memoryKib: 2 ** 32 + 64, passes: 1 } }), /RangeError: memoryKib/);
    assert.throws(open({ costs: { memoryKib: 1, passes: 1 } }), /RangeError: the Argon2 costs/);
  });

  await t.test(
    "another tenant's record has an unknown key, and a revoked client is refused",
    async () => {
      const folder = join(service.home, "other");
      await enrol(folder, service.url, await service.invite("blog"));
      const other = new Passwords(folder);
      await assert.rejects(other.verify("café", record), UnknownKey);
      await service.admin("revoke", "--tenant", "blog");
      await assert.rejects(other.hash("café"), Refused);
    },
  );
});

test("a throttle stops right passwords and unknown users alike, and says for how long", async (t) => {
  const passwords = new Passwords((await startEnrolled(t, "--rate", "2/h")).folder);
  const record = await passwords.hash("right");
  const isThrottle = (error) =>
    error instanceof Throttled && error.retryAfter > 60 && error.retryAfter <= 3660;
  for (const expected of [WrongPassword, WrongPassword, isThrottle]) {
    await assert.rejects(passwords.verify("wrong", record), expected);
  }
  await assert.rejects(passwords.verify("right", record), isThrottle);
  for (const expected of [WrongPassword, WrongPassword, isThrottle]) {
    await assert.rejects(passwords.verifyUnknown("wrong", "ann", SECRET), expected);
  }
  await assert.rejects(passwords.verifyUnknown("wrong", "bob", SECRET), WrongPassword);
});

test("right passwords do not use up the default rate", async (t) => {
  const { folder } = await startEnrolled(t);
  const passwords = new Passwords(folder, { costs: { memoryKib: 8, passes: 1 } });
  const record = await passwords.hash("right");
  const sent = [];
  while (sent.length < 35) sent.push((await passwords.verify("right", record)).sentReceipt);
  assert.deepEqual([sent[0], sent.at(-1)], [false, true]);
});

test("a spent record has no time to wait", async (t) => {
  const passwords = new Passwords((await startEnrolled(t, "--lifetime-cap", "1")).folder);
  const record = await passwords.hash("right");
  await assert.rejects(passwords.verify("wrong", record), WrongPassword);
  await assert.rejects(passwords.verify("right", record), {
    name: "Throttled",
    retryAfter: undefined,
  });
});

test("an outage is no wrong password, and the same client works after it", async (t) => {
  const service = await startEnrolled(t);
  const passwords = new Passwords(service.folder);
  const record = await passwords.hash("right");
  await service.stop();
  const calls = [
    passwords.verify("wrong", record),
    passwords.verifyUnknown("x", "ann", SECRET),
    passwords.hash("x"),
  ];
  await Promise.all(calls.map((call) => assert.rejects(call, Unavailable)));
  assert.equal(passwords.needsRehash(record), false);
  assert.equal(passwords.needsRehash(djangoHash("right")), true);
  await service.restart();
  assert.deepEqual(await passwords.verify("right", record), CURRENT);
});

test("records outlive their keys, and give their hashes back", async (t) => {
  const service = await startEnrolled(t);
  const passwords = new Passwords(service.folder);
  const hashes = [djangoHash("abc"), CRYPT_OF_ABC];
  const first = [...(await passwords.wrap(hashes)), await passwords.hash("abc")];
  assert.deepEqual(await passwords.rewrap(first[0]), {
    record: first[0],
    outcome: "already-there",
    needsOldKey: false,
  });

  let records = first;
  for (const key of ["1", "2"]) {
    await service.admin("rotate");
    assert.notEqual((await passwords.verify("abc", records[2])).replacement, undefined);
    const done = await passwords.rewrap(records, { grant: await service.grant("rewrap") });
    assert(done.every((each) => each.outcome === "moved" && !each.needsOldKey));
    records = done.map((each) => each.record);
    await service.admin("retire", key, "--force");
    await service.admin("destroy", key, "--yes", "--force");
  }
  for (const [index, record] of records.entries()) {
    assert.match(record, /^\$dmoprf\$v=3\$/);
    assert.equal(record.length, first[index].length);
    await passwords.verify("abc", record);
    await assert.rejects(passwords.verify("abc", first[index]), UnknownKey);
  }
  assert.equal(await service.run(["password", "verify", "--dir", "client", records[2]], "abc"), "");

  const grant = await service.grant("unwrap");
  const [django, crypt, ours] = await passwords.unwrap(records, { grant });
  assert.deepEqual(
    [django, crypt],
    hashes.map((hash) => ({ hash, outcome: "unwrapped" })),
  );
  assert.match(ours.hash, /^\$argon2id\$v=19\$/);
  await passwords.verify("abc", ours.hash);
});

test("a missing or wrong grant is refused with advice, and not quoted", async (t) => {
  const service = await startEnrolled(t);
  const passwords = new Passwords(service.folder);
  const record = await passwords.hash("right");
  const stale = { rewrap: await service.grant("rewrap"), unwrap: await service.grant("unwrap") };
  await service.admin("rotate");
  for (const [right, other] of [
    ["rewrap", "unwrap"],
    ["unwrap", "rewrap"],
  ]) {
    for (const grant of [undefined, stale[right], await service.grant(other)]) {
      await assert.rejects(passwords[right](record, { grant }), (error) => {
        assert.equal(error.constructor, BadGrant);
        assert.match(error.message, /dmoprf server grant/);
        return !/[0-9a-f]{32}/.test(inspect(error));
      });
    }
  }
});

test("an older record, or one under a retired key, is reported alone", async (t) => {
  const service = await startEnrolled(t);
  const passwords = new Passwords(service.folder);
  const retired = await passwords.hash("right");
  await service.admin("rotate");
  const good = await passwords.hash("right");
  await service.admin("rotate");
  await service.admin("retire", "1", "--force");
  const records = [retired, olderLike(good), good];

  const [stuck, layered, moved] = await passwords.rewrap(records, {
    grant: await service.grant("rewrap"),
  });
  assert.deepEqual(stuck, { record: retired, outcome: "key-retired", needsOldKey: true });
  assert.deepEqual(
    [layered.outcome, layered.needsOldKey, moved.outcome],
    ["layered", true, "moved"],
  );
  const [one, two, three] = await passwords.unwrap(records, {
    grant: await service.grant("unwrap"),
  });
  assert.deepEqual([one, two], [{ outcome: "key-retired" }, { outcome: "older-format" }]);
  assert.equal(three.outcome, "unwrapped");

  let last = layered;
  for (let turn = 0; turn < 16 && last.outcome === "layered"; turn++) {
    await service.admin("rotate");
    last = await passwords.rewrap(last.record);
  }
  assert.equal(last.outcome, "full");
});

test("minLayers takes that many evaluations", async (t) => {
  const { folder } = await startEnrolled(t, "--client-rate", "3/h");
  await assert.rejects(
    new Passwords(folder, { minLayers: 3 }).verifyUnknown("x", "ann", SECRET),
    WrongPassword,
  );
  await assert.rejects(new Passwords(folder).verifyUnknown("x", "bob", SECRET), Throttled);
});

test("an unknown user takes the evaluations of the record that it is like", async (t) => {
  const service = await startEnrolled(t, "--client-rate", "4/h");
  const passwords = new Passwords(service.folder);
  const record = await passwords.hash("right");
  await service.admin("rotate");
  const { record: like } = await passwords.rewrap(olderLike(record));
  await assert.rejects(passwords.verifyUnknown("right", "ann", SECRET, { like }), WrongPassword);
  const junk = passwords.verifyUnknown("x", "x".repeat(70_000), SECRET, {
    like: "x".repeat(70_000),
  });
  await assert.rejects(junk, WrongPassword);
  await assert.rejects(passwords.verifyUnknown("x", "bob", SECRET), Throttled);
});

test("enrol over HTTPS makes a folder that the command can use", async (t) => {
  const [key, certificate] = ["key", "certificate"].map((name) => join(newFolder(), `${name}.pem`));
  const request =
    "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  await output("openssl", [...request.split(" "), "-keyout", key, "-out", certificate]);
  const service = await startService(t, "--tls-key", key, "--tls-cert", certificate);
  const invitation = await service.invite();

  await assert.rejects(enrol(service.folder, service.url, invitation), /certificate/);
  await enrol(service.folder, service.url, invitation, {
    caCertificates: readFileSync(certificate, "utf8"),
  });
  const record = await service.run(["password", "hash", "--dir", "client"], "right");
  assert.deepEqual(await new Passwords(service.folder).verify("right", record), CURRENT);
});

test("plain HTTP beyond loopback needs leave", async (t) => {
  const service = await startService(t);
  const { folder } = service;
  const invitation = await service.invite();
  // This is no loopback address, but Unix connects it to one.
  const url = service.url.replace("127.0.0.1", "0.0.0.0");
  await assert.rejects(enrol(folder, url, invitation), /allowHttp/);
  await enrol(folder, url, invitation, { allowHttp: true });
  assert.ok(await new Passwords(folder, { holdFailures: false }).hash("pw"));
});
