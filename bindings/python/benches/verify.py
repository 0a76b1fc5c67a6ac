"""Times `verify` from Python against the same Rust call, and two threads against one.

Usage: verify.py DMOPRF RUST_SIDE, which are the command and this crate's example `verify`.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from threading import Thread

import dmoprf

PASSWORD = "correct horse"
Timer = Callable[[int, int], float]
"""The seconds in which so many threads make so many calls each."""


@contextmanager
def client_of_new_server(command: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:

        def server(action: str, *options: str) -> list[str]:
            return [command, "server", action, "--dir", f"{folder}/server", *options]

        subprocess.run(server("init", "--disposable"), check=True, capture_output=True)
        invited = subprocess.run(
            server("invite", "--tenant=bench"), check=True, capture_output=True, text=True
        )
        run = server("run", "--listen=127.0.0.1:0", "--rate=10000/h", "--log=error")
        with subprocess.Popen(run, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                client = Path(folder, "client")
                dmoprf.enrol(client, process.stdout.readline().split()[-1], invited.stdout)
                yield client
            finally:
                process.terminate()


def python_timer(passwords: dmoprf.Passwords, record: str) -> Timer:
    def timer(threads: int, calls: int) -> float:
        matches = []

        def work() -> None:
            for _ in range(calls):
                matches.append(passwords.verify(PASSWORD, record))

        workers = [Thread(target=work) for _ in range(threads)]
        start = time.perf_counter()
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        assert matches == [dmoprf.Verified(None, None)] * threads * calls
        return time.perf_counter() - start

    return timer


@contextmanager
def rust_timer(program: str, folder: Path, record: str) -> Iterator[Timer]:
    pipe = subprocess.PIPE
    with subprocess.Popen([program, folder, record], stdin=pipe, stdout=pipe, text=True) as process:

        def timer(threads: int, calls: int) -> float:
            assert process.stdin and process.stdout
            print(threads, calls, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield timer


def compare(timers: dict[str, Timer], rounds: int, calls: int) -> None:
    """The four cases take turns, so that a slow spell falls on all."""
    times: dict[tuple[str, int], list[float]] = {(n, t): [] for t in (1, 2) for n in timers}
    for timer in timers.values():
        timer(2, 2)
    for _ in range(rounds):
        for (name, threads), samples in times.items():
            samples.append(timers[name](threads, calls) / calls)
    each = {case: median(samples) for case, samples in times.items()}
    for name in timers:
        gain = 2 * each[name, 1] / each[name, 2]
        print(
            f"  {name}: {1000 * each[name, 1]:.1f} ms a call; two threads do {gain:.2f} times one"
        )
    print(f"  Python takes {each['Python', 1] / each['Rust', 1]:.3f} times Rust")


def main(command: str, rust_side: str) -> None:
    with client_of_new_server(command) as folder:
        # With 20 passes the server, which shares the cores, takes little of them.
        for passes, rounds, calls in (2, 21, 10), (20, 9, 3):
            print(f"Argon2id with 19,456 KiB and {passes} passes")
            costs = dmoprf.Costs(memory_kib=19456, passes=passes)
            passwords = dmoprf.Passwords(folder, costs=costs)
            record = passwords.hash(PASSWORD)
            with rust_timer(rust_side, folder, record) as rust:
                compare({"Python": python_timer(passwords, record), "Rust": rust}, rounds, calls)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
