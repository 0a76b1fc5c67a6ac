// The entry point for Cloudflare's runtime, which compiles no WebAssembly but what is imported.

import { initSync } from "../generated/wasm.js";
import module from "./dmoprf.wasm";
import { load } from "./module.js";

export * from "./api.js";

export const ready: Promise<void> = load(() => initSync({ module }));
