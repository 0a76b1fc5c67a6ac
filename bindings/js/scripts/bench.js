// @ts-check
// Builds the native side, and runs both benchmarks on dist/.
import { run, target, workspace } from "./paths.js";

const crate = ["-p", "dmoprf-native-bench"];
run("cargo", ["build", "--locked", "--release", "--target-dir", target, ...crate], workspace);
run(process.execPath, ["bench/speed.js"]);
run(process.execPath, ["--expose-gc", "bench/memory.js"]);
