import * as exported from "../generated/wasm.js";
import base64 from "../generated/wasm_bg.wasm";
import { DmoprfError } from "./error.js";

let loaded = false;

// The module is inside this file, so that no bundler or server has to find a second one.
async function load(): Promise<void> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  try {
    await exported.default({ module_or_path: await WebAssembly.compile(bytes) });
  } catch (cause) {
    throw new DmoprfError(
      "unsupported",
      "dmoprf needs WebAssembly with SIMD, and 'wasm-unsafe-eval' in any Content-Security-Policy: " +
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
