import * as exported from "../generated/wasm.js";
import base64 from "../generated/wasm.gz";
import { DmoprfError } from "./error.js";

let loaded = false;

// The module is inside this file, so that no bundler or server has to find a second one.
async function unpack(): Promise<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const reader = new Blob([bytes])
    .stream()
    .pipeThrough(new DecompressionStream("gzip"))
    .getReader();
  const parts: BlobPart[] = [];
  for (let part = await reader.read(); !part.done; part = await reader.read())
    parts.push(part.value);
  return new Blob(parts).arrayBuffer();
}

async function load(): Promise<void> {
  try {
    await exported.default({ module_or_path: await WebAssembly.compile(await unpack()) });
  } catch (cause) {
    throw new DmoprfError(
      "unsupported",
      "dmoprf needs WebAssembly with SIMD, DecompressionStream, and 'wasm-unsafe-eval' in any Content-Security-Policy: " +
        String(cause),
    );
  }
  loaded = true;
}

/** Await this once, before any other call. */
export const ready: Promise<void> = load();

// Importing the package must not end a process that never awaits `ready`.
ready.catch(() => undefined);

/** @internal */
export function wasm(): typeof exported {
  if (!loaded) throw new DmoprfError("not-ready", "dmoprf has not loaded; `await ready` first");
  return exported;
}
