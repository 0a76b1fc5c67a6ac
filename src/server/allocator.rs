//! Making glibc give an evicted key's memory back.
//!
//! Once a block of up to 32 MiB has been freed, glibc serves such blocks from its per-thread heaps
//! and keeps them there. A server that evicts keys then holds about 500 MB more than it uses. A
//! fixed threshold ends that, and safe code can set one only through the environment at start-up.

/// Replaces this process with itself under a fixed threshold, unless the operator has set one.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) fn restart_with_fixed_threshold() {
    use std::env;
    use std::os::unix::process::CommandExt;

    const THRESHOLD: &str = "MALLOC_MMAP_THRESHOLD_";
    // glibc removes its own variable from a privileged process, which would then restart for ever.
    const RESTARTED: &str = "DMOPRF_RESTARTED";

    if [THRESHOLD, RESTARTED].iter().any(|name| env::var_os(name).is_some()) {
        return;
    }
    let (Ok(program), mut args) = (env::current_exe(), env::args_os()) else { return };
    let mut command = std::process::Command::new(program);
    command.arg0(args.next().unwrap_or_default()).args(args);
    // If this fails, the server works all the same.
    let _ = command.env(THRESHOLD, "1048576").env(RESTARTED, "1").exec();
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn restart_with_fixed_threshold() {}
