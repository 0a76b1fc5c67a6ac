"""Runs the code in the guides, as read from their pages."""

import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from browser import Browser
from servers import DMOPRF, PACKAGE, need_command

RUN_HERE = "<!-- run by: bindings/python/tests/test_manual.py -->\n```sh"
LOCAL = "127.0.0.1"


def read(page):
    return (PACKAGE.parents[1] / "docs/guide" / page).read_text()


def blocks(text, opening):
    found = re.findall(f"^{re.escape(opening)}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert found
    return found


def free_ports():
    with socket.create_server((LOCAL, 0)) as one, socket.create_server((LOCAL, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


class Terminal:
    """A reader's shell, with free ports in place of the pages' 7878 and 8000."""

    def __init__(self, folder):
        need_command()
        self.folder, self.log = folder, folder / "terminal.log"
        server_port, self.site_port = free_ports()
        self.ports = {"7878": str(server_port), "8000": str(self.site_port)}
        path = [Path(sys.executable).parent, Path(DMOPRF).resolve().parent, os.environ["PATH"]]
        self.environment = os.environ | {
            "PATH": os.pathsep.join(map(str, path)),
            "DMOPRF_LISTEN": f"{LOCAL}:{server_port}",
            "no_proxy": LOCAL,
            "PYTHONUNBUFFERED": "1",
        }

    @contextmanager
    def following(self, text):
        """Runs the text's blocks as one script, and afterwards stops whatever that left running."""
        script = "".join(blocks(text, RUN_HERE))
        script = re.sub("|".join(self.ports), lambda port: self.ports[port[0]], script)
        with self.log.open("a") as log:
            shell = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", script],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield shell
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()

    def wait_for_site(self, shell, starts=1):
        """Django prints this line once it listens, and starts again when its settings change."""
        deadline = time.monotonic() + 240
        while shell.poll() is None and time.monotonic() < deadline:
            if self.log.read_text().count("Quit the server with") >= starts:
                return
            time.sleep(0.1)
        raise AssertionError(self.log.read_text())


def test_the_django_page_leads_from_an_empty_folder_to_leaving(tmp_path):
    def stored():
        with closing(sqlite3.connect(tmp_path / "db.sqlite3")) as database:
            [[password]] = database.execute("SELECT password FROM auth_user")
        return password

    terminal = Terminal(tmp_path)
    harden, rotate_and_leave = read("django.md").split("## Rotate")
    with terminal.following(harden) as shell:
        terminal.wait_for_site(shell)
        assert all(said in terminal.log.read_text() for said in ("no issues", "1 wrapped"))
        wrapped = stored()
        assert wrapped.startswith("dmoprf$")

        browser = Browser(terminal.site_port)
        assert browser.log_in("/admin/login/", "alice", "wrong horse") == 200
        assert browser.log_in("/admin/login/", "alice", "correct horse") == 302
        _, page = browser.request("GET", "/admin/auth/user/1/change/")
        assert "algorithm: dmoprf" in re.sub("<[^>]*>", "", page)
        assert stored() != wrapped

        with terminal.following(rotate_and_leave) as jobs:
            assert jobs.wait(240) == 0, terminal.log.read_text()
        assert all(said in terminal.log.read_text() for said in ("1 rewrapped", "1 unwrapped"))
        assert stored().startswith("argon2$argon2id$")
        terminal.wait_for_site(shell, starts=2)
        assert browser.request("GET", "/admin/")[0] == 200


def test_the_python_page_s_programs_pass_their_assertions(server):
    for program in blocks(read("python.md"), "```python"):
        assert "\nassert " in program
        subprocess.run([sys.executable, "-c", program], cwd=server.folder, check=True)
