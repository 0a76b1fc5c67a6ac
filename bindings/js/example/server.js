// node server.js [--port 8080] [--host 127.0.0.1] [--data FOLDER]
//
// Under `npm run example`, options follow `--`. The data is in example/data unless --data moves it.
//
// Serves the page and the routes. Beyond loopback, put it behind a proxy that adds TLS and limits each address.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { Refusal } from "./refusal.js";
import { openRoutes } from "./routes.js";

/** @import { IncomingMessage } from "node:http" */
/** @typedef {{ status?: number, type?: string, headers?: Record<string, string>, body: string | Buffer }} Reply */

/** The longest message takes 113 kB. */
const MAX_BODY_BYTES = 128 * 1024;
const HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; connect-src 'self'; " +
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-store",
};

const { values: options } = parseArgs({
  options: {
    port: { type: "string", default: "8080" },
    host: { type: "string", default: "127.0.0.1" },
    data: { type: "string", default: fileURLToPath(new URL("data", import.meta.url)) },
  },
});

/** @type {(path: string, type?: string) => Reply} */
const file = (path, type = "text/javascript") => ({
  type,
  body: readFileSync(new URL(path, import.meta.url)),
});
const files = new Map([
  ["/", file("public/index.html", "text/html")],
  ["/style.css", file("public/style.css", "text/css")],
  ["/page.js", file("public/page.js")],
  ["/worker.js", file("public/worker.js")],
  ["/post.js", file("public/post.js")],
  ["/shared.js", file("public/shared.js")],
  ["/dmoprf.js", file(import.meta.resolve("dmoprf"))],
]);
const routes = await openRoutes(options.data);

const http = createServer({ requestTimeout: 60_000 }, async (request, response) => {
  const {
    status = 200,
    type = "application/json",
    headers,
    body,
  } = await answer(request).catch(explain);
  response
    .writeHead(status, { ...HEADERS, ...headers, "Content-Type": `${type}; charset=utf-8` })
    .end(body);
});
http.on("error", (error) => {
  console.error(`${error.message}. Choose another --port or --host.`);
  process.exit(2);
});
http.listen(Number(options.port), options.host, () => {
  const { address, family, port } = /** @type {import("node:net").AddressInfo} */ (http.address());
  console.log(`Open http://${family === "IPv6" ? `[${address}]` : address}:${port}`);
});

/**
 * @param {IncomingMessage} request
 * @returns {Promise<Reply>}
 */
async function answer(request) {
  const [path = ""] = (request.url ?? "").split("?");
  const [found, route] = [files.get(path), routes.get(path)];
  if (found && (request.method === "GET" || request.method === "HEAD")) return found;
  if (route && request.method === "POST")
    return { body: JSON.stringify(await route(await readBody(request))) };
  throw new Refusal(404, "There is no such page.");
}

/**
 * @param {IncomingMessage} request
 * @returns {Promise<{ name: string, ticket: string, message: string }>}
 */
async function readBody(request) {
  // Another site's page cannot send this type, so it cannot spend a name's attempts.
  if (request.headers["content-type"]?.split(";")[0] !== "application/json") {
    throw new Refusal(415, "Send application/json.");
  }
  // Node reads no more than this header says.
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) {
    throw new Refusal(413, `Send a Content-Length of at most ${MAX_BODY_BYTES}.`, {
      Connection: "close",
    });
  }
  const { name = "", ticket = "", message } = Object(await json(request).catch(() => undefined));
  if ([name, ticket, message].some((field) => typeof field !== "string")) {
    throw new Refusal(
      400,
      "Send a JSON object with a message, and a name or a ticket, as strings.",
    );
  }
  return { name, ticket, message };
}

/**
 * @param {unknown} error
 * @returns {Reply}
 */
function explain(error) {
  if (!(error instanceof Refusal)) console.error(error);
  const { status, headers, message } =
    error instanceof Refusal
      ? error
      : new Refusal(500, "The server failed. Its log has the cause.");
  return { status, headers, body: JSON.stringify({ problem: message }) };
}
