// @ts-check
// Runs wasm/simd-check, which traps if a vector routine disagrees with its scalar reference.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { buildWasm } from "./build-wasm.js";

const bytes = readFileSync(join(buildWasm("dmoprf-simd-check"), "dmoprf-simd-check.wasm"));
const { instance } = await WebAssembly.instantiate(bytes);
Error.stackTraceLimit = 30;
/** @type {Function} */ (instance.exports.main)();
console.log("In WebAssembly, the vector routines agree with the scalar ones.");
