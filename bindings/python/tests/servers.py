"""Real servers on loopback."""

import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import dmoprf

PACKAGE = Path(__file__).resolve().parents[1]
DMOPRF = os.environ.get("DMOPRF") or PACKAGE.parents[1] / "target/debug/dmoprf"


def need_command():
    """Skips a test that lacks the command, unless CI is set."""
    if not shutil.which(DMOPRF) and not os.environ.get("CI"):
        pytest.skip(f"needs {DMOPRF}: run `cargo build`, or set DMOPRF")


def command(*args, input=b"", status=0):
    done = subprocess.run([DMOPRF, *args], input=input, capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout.decode().strip()


class Server:
    def __init__(self, folder, *options):
        need_command()
        self.folder = folder
        self.admin("init", "--disposable")
        run = ["server", "run", "--dir", folder / "server", "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            [DMOPRF, *run, *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self.url = self.process.stdout.readline().split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])
        self.keeper = socket.socket()
        self.client = self.enrol("client")

    def admin(self, action, *args):
        return command("server", action, "--dir", self.folder / "server", *args)

    def enrol(self, name, *options, tenant="shop", url=None):
        invitation = self.admin("invite", "--tenant", tenant, *options)
        dmoprf.enrol(self.folder / name, url or self.url, invitation)
        return self.folder / name

    def grant(self, right, tenant="shop"):
        return self.admin("grant", "--tenant", tenant, right)

    def destroy(self, key):
        self.admin("retire", str(key), "--force")
        self.admin("destroy", str(key), "--yes", "--force")

    def evaluations(self):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/metrics")
        text = connection.getresponse().read().decode()
        connection.close()
        return int(re.search(r"^dmoprf_evaluations_total (\d+)", text, re.MULTILINE)[1])

    @contextmanager
    def spending(self, evaluations):
        before = self.evaluations()
        yield
        spent = self.evaluations() - before
        assert spent == evaluations, f"{spent} evaluations, not {evaluations}"

    def stop(self):
        """Keeps the port, so that nothing else answers there."""
        self.process.kill()
        self.process.wait()
        self.keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.keeper.bind(("127.0.0.1", self.port))

    def close(self):
        self.process.kill()
        self.process.communicate()
        self.keeper.close()


@contextmanager
def recording(server, down=None):
    """Yields the URL of a proxy to the server, and the bodies that are posted through it.

    The path `down` is answered as in an outage.
    """
    bodies = []

    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.command == "POST":
                bodies.append(body)
            if self.path == down:
                self.send_error(503)
                return
            upstream = HTTPConnection("127.0.0.1", server.port)
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.read())
            upstream.close()

        do_GET = do_POST = do_PUT = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}", bodies
        finally:
            proxy.shutdown()
