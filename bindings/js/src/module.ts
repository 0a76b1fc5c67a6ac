import * as exported from "../generated/wasm.js";
import { DmoprfError } from "./error.js";

const NEEDS =
  "dmoprf needs WebAssembly with SIMD, 'wasm-unsafe-eval' in any Content-Security-Policy, " +
  'and in Cloudflare Workers a bundler with the export condition "workerd"';

let loaded = false;

/** @internal Gives `ready`. */
export function load(instantiate: () => unknown): Promise<void> {
  const ready = (async () => {
    try {
      await instantiate();
    } catch (cause) {
      throw new DmoprfError("unsupported", `${String(cause)}. ${NEEDS}`);
    }
    loaded = true;
  })();
  // Importing the package must not end a process that never awaits `ready`.
  ready.catch(() => undefined);
  return ready;
}

/** @internal */
export function wasm(): typeof exported {
  if (!loaded) throw new DmoprfError("not-ready", "dmoprf has not loaded; `await ready` first");
  return exported;
}
