// OPAQUE against the other end of examples/opaque, which is native Rust.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import { client, server } from "dmoprf";

import { newFolder } from "./service.js";
import { repository, testWith, toBytes } from "./support.js";

/** From `cargo build --workspace --example opaque`. */
const program = join(repository, "target/debug/examples/opaque");
const test = testWith(program);

const tenant = "opaque-example";
const fingerprint = (key) => createHash("sha256").update(toBytes(key)).digest("hex").slice(0, 16);

/** The example's messages, each behind its length. */
function channel(socket) {
  const chunks = socket[Symbol.asyncIterator]();
  let buffered = Buffer.alloc(0);
  async function take(length) {
    while (buffered.length < length)
      buffered = Buffer.concat([buffered, (await chunks.next()).value]);
    const taken = buffered.subarray(0, length);
    buffered = buffered.subarray(length);
    return taken;
  }
  return {
    receive: async (encoding = "base64url") =>
      (await take((await take(4)).readUInt32BE())).toString(encoding),
    send(message, encoding = "base64url") {
      const [length, bytes] = [Buffer.alloc(4), Buffer.from(message, encoding)];
      length.writeUInt32BE(bytes.length);
      socket.write(Buffer.concat([length, bytes]));
    },
  };
}

test("a JavaScript client with a Rust server", async (t) => {
  const rust = spawn(program, ["serve", newFolder(), "--address", "127.0.0.1:0"]);
  t.after(() => rust.kill() && once(rust, "close"));
  const lines = createInterface(rust.stdout)[Symbol.asyncIterator]();
  const port = Number((await lines.next()).value.split(":").at(-1));
  function ask(verb, request) {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    t.after(() => socket.destroy());
    const peer = channel(socket);
    for (const word of [verb, "zo\u00eb"]) peer.send(word, "utf8");
    peer.send(request);
    return peer;
  }
  const user = { userIdentifier: "zo\u00eb", password: "pw", tenant };

  const begun = client.startRegistration(user);
  let peer = ask("register", begun.registrationRequest);
  const registered = client.finishRegistration({
    ...user,
    ...begun,
    registrationResponse: await peer.receive(),
  });
  peer.send(registered.registrationRecord);
  assert.equal(await peer.receive("utf8"), "stored");

  async function logIn(password) {
    const started = client.startLogin({ ...user, password });
    peer = ask("login", started.startLoginRequest);
    return client.finishLogin({ password, ...started, loginResponse: await peer.receive() });
  }
  const { finishLoginRequest, sessionKey, exportKey } = await logIn("pw");
  peer.send(finishLoginRequest);
  assert.equal(exportKey, registered.exportKey);
  assert.match((await lines.next()).value, RegExp(`session key ${fingerprint(sessionKey)}$`));
  assert.equal(await logIn("guess"), undefined);
});

test("a Rust client with a JavaScript server", async (t) => {
  const serverSetup = server.createSetup({ tenant });
  const listener = createServer().listen(0, "127.0.0.1");
  t.after(() => listener.close());
  await once(listener, "listening");

  async function run(verb, password) {
    const address = `127.0.0.1:${listener.address().port}`;
    const exit = promisify(execFile)(program, [verb, "zo\u00eb", "--address", address]);
    exit.child.stdin.end(`${password}\n`);
    const [socket] = await once(listener, "connection");
    t.after(() => socket.destroy());
    const peer = channel(socket);
    assert.equal(await peer.receive("utf8"), verb);
    const common = {
      serverSetup,
      userIdentifier: await peer.receive("utf8"),
      attemptAllowed: true,
    };
    return { exit, peer, common, request: await peer.receive() };
  }

  const { exit, peer, common, request } = await run("register", "pw");
  peer.send(
    server.createRegistrationResponse({ ...common, registrationRequest: request })
      .registrationResponse,
  );
  const stored = server.finishRegistration({ ...common, registrationRecord: await peer.receive() });
  peer.send("stored", "utf8");
  const [exportKey] = (await exit).stdout.match(/export key \w+/);

  async function answer(password) {
    const { exit, peer, common, request } = await run("login", password);
    const started = server.startLogin({ ...common, ...stored, startLoginRequest: request });
    peer.send(started.loginResponse);
    return { exit, peer, started };
  }
  const login = await answer("pw");
  const { sessionKey } = server.finishLogin({
    ...login.started,
    finishLoginRequest: await login.peer.receive(),
  });
  assert.equal(
    (await login.exit).stdout,
    `logged in; ${exportKey}, session key ${fingerprint(sessionKey)}\n`,
  );
  await assert.rejects((await answer("guess")).exit, /wrong name or password/);
});
