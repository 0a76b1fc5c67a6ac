"""Threads, forks, signals and exits. Most run a script, so that a hang or a crash is seen."""

import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from textwrap import dedent

import pytest
from servers import command, recording

import dmoprf

PRELUDE = """
import asyncio, ctypes, gc, os, sys, threading, time
import dmoprf
folder = sys.argv[1]
passwords = dmoprf.Passwords(folder, costs=dmoprf.Costs(memory_kib=8, passes=1))
slow = dmoprf.Costs(memory_kib=1024, passes=8192)

def say(text):
    os.write(1, f"{text}\\n".encode())

def in_child(work, fork=os.fork):
    if (pid := fork()) == 0:
        work()
        sys.exit()
    assert os.waitpid(pid, 0)[1] == 0
"""


def start(script, folder):
    python = [sys.executable, "-W", "ignore::DeprecationWarning"]
    words = [*python, "-c", PRELUDE + dedent(script), folder]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    try:
        out, err = process.communicate(timeout=80)
    finally:
        process.kill()
    assert (process.returncode, err) == (0, "")
    return out.split()


def test_threads_share_a_client(passwords):
    def round_trip(number):
        return passwords.verify(str(number), passwords.hash(str(number)))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(round_trip, range(16)))


def test_other_threads_run_during_a_call(server, passwords):
    server.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(passwords.hash, "pw")
        time.sleep(0.2)
        assert not call.done()
        server.process.send_signal(signal.SIGCONT)
        assert passwords.verify("pw", call.result())


@pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"])
def test_children_of_a_used_parent_draw_their_own_randomness(server, fork):
    script = f"""
        record = passwords.hash("pw")
        def work():
            say(passwords.hash("pw"))
            say(dmoprf.linear.blind(b"tag", b"pw")[1][:200].hex())
            passwords.verify("pw", record)
        def child():
            global passwords
            work()
            in_child(work, {fork})
            del passwords
            gc.collect()
        work()
        in_child(child, {fork})
        in_child(child, {fork})
        work()
    """
    with recording(server) as (url, bodies):
        folder = server.enrol("recorded", url=url)
        bodies.clear()
        drawn = finish(start(script, folder))
    assert len(set(drawn)) == len(drawn) == 12
    # Six of these blind one input under one tag, so only their randomness sets them apart.
    assert len(set(bodies)) == len(bodies) == 13


def test_a_fork_amid_calls_harms_neither_side(server):
    script = """
        stop, made = threading.Event(), []
        def keep_busy():
            while not stop.is_set():
                made.append(passwords.verify("pw", passwords.hash("pw")))
        threads = [threading.Thread(target=keep_busy) for _ in range(3)]
        for thread in threads:
            thread.start()
        for _ in range(6):
            in_child(lambda: say(passwords.verify("pw", passwords.hash("pw")).replacement))
        stop.set()
        for thread in threads:
            thread.join()
        assert made
    """
    assert finish(start(script, server.client)) == ["None"] * 6


def test_a_client_of_the_tfhe_suite_survives_a_fork(server):
    command("client", "init", "--dir", server.client, "--suite", "tfhe")
    script = """
        record = passwords.hash("pw")
        in_child(lambda: say(passwords.verify("pw", record).replacement))
    """
    assert finish(start(script, server.client)) == ["None"]


def test_results_and_exceptions_cross_a_process_pool(serve):
    passwords = dmoprf.Passwords(serve("--rate", "1/h").client)
    record = passwords.hash("pw")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(passwords.verify, "pw", record).result()
        with pytest.raises(dmoprf.WrongPassword):
            pool.submit(passwords.verify, "wrong", record).result()
        with pytest.raises(dmoprf.Throttled) as refusal:
            pool.submit(passwords.verify, "pw", record).result()
    assert refusal.value.retry_after > 0


@pytest.mark.parametrize(
    ("server_hangs", "call"),
    [
        (True, "passwords.verify_unknown(*guess)"),
        (True, "asyncio.run(dmoprf.AsyncPasswords(folder).verify_unknown(*guess))"),
        (False, "dmoprf.Passwords(folder, costs=slow).verify_unknown(*guess)"),
    ],
)
def test_ctrl_c_ends_a_call_before_its_work_does(server, server_hangs, call):
    script = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        passwords.wrap([])
        guess = "pw", "ann", bytes(32)
        try:
            say("calling")
            {call}
        except KeyboardInterrupt:
            say("interrupted")
    """
    if server_hangs:
        server.process.send_signal(signal.SIGSTOP)
    process = start(script, server.client)
    assert process.stdout.readline() == "calling\n"
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert finish(process) == ["interrupted"]
    server.process.send_signal(signal.SIGCONT)
    assert server.evaluations() == 0


def test_the_interpreter_exits_amid_calls(server):
    script = """
        def forever(call):
            while True:
                call()
        for call in (
            lambda: passwords.hash("pw"),
            lambda: dmoprf.linear.blind(b"tag", b"pw"),
            lambda: dmoprf.Passwords(folder, costs=slow).hash("pw"),
            lambda: asyncio.run(dmoprf.AsyncPasswords(folder).hash("pw")),
        ):
            threading.Thread(target=forever, args=[call], daemon=True).start()
        async def abandon():
            asyncio.create_task(dmoprf.AsyncPasswords(folder, costs=slow).hash("pw"))
            await asyncio.sleep(0.3)
        asyncio.run(abandon())
        say("leaving")
    """
    assert finish(start(script, server.client)) == ["leaving"]
