// The entry point that has the module inside, so that no bundler or server has to find a second file.

import { gunzipSync } from "fflate/browser";

import base64 from "../generated/wasm.gz";
import instantiate from "../generated/wasm.js";
import { load } from "./module.js";

export * from "./api.js";

/** Await this once, before any other call. */
export const ready: Promise<void> = load(async () => {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
  // jsdom has no DecompressionStream.
  await instantiate({ module_or_path: await WebAssembly.compile(gunzipSync(packed)) });
});
