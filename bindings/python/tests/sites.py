"""Copies of the example site, driven from outside as an operator would."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from textwrap import dedent

from browser import Browser
from servers import PACKAGE

HASHERS = ["pbkdf2_sha256", "pbkdf2_sha1", "argon2", "bcrypt_sha256", "bcrypt", "scrypt", "md5"]
PASSWORD = "p\u00e4ss word"
SECRET_KEY = "for tests, and long enough to sign a token"


class Site:
    def __init__(self, folder, server, settings):
        self.folder = shutil.copytree(
            PACKAGE / "example", folder / "site", ignore=shutil.ignore_patterns("client", "db.*")
        )
        self.configure(f"DMOPRF_DIR = {str(server.client)!r}\n{dedent(settings)}")
        environment = {"DJANGO_SECRET_KEY": SECRET_KEY}
        self.options = {"cwd": self.folder, "env": os.environ | environment}
        self.port = 0

    def configure(self, settings):
        with (self.folder / "shop/settings.py").open("a") as file:
            file.write(dedent(settings))

    def manage(self, *args, input="", status=0):
        command = [sys.executable, "manage.py", *args]
        done = subprocess.run(
            command, input=input, capture_output=True, text=True, check=False, **self.options
        )
        assert done.returncode == status, done.stderr
        return done.stdout + (done.stderr if status else "")

    def shell(self, code, **options):
        return self.manage("shell", "-v0", "-c", dedent(code), **options)

    def table(self):
        with closing(sqlite3.connect(self.folder / "db.sqlite3")) as database:
            return dict(database.execute("SELECT username, password FROM auth_user"))

    @contextmanager
    def under_gunicorn(self, workers=3):
        with socket.create_server(("127.0.0.1", self.port)) as listener:
            self.port, fd = listener.getsockname()[1], listener.fileno()
            command = [sys.executable, "-m", "gunicorn", "shop.wsgi", f"--bind=fd://{fd}"]
            command += ["--preload", f"--workers={workers}", "--access-logfile=access.log"]
            command += ["--access-logformat=%(p)s %(m)s", "--no-control-socket"]
            with subprocess.Popen(command, pass_fds=[fd], **self.options) as gunicorn:
                try:
                    yield
                finally:
                    gunicorn.terminate()

    def log_in(self, name, password=PASSWORD):
        browser = Browser(self.port)
        status = browser.log_in("/accounts/login/", name, password)
        assert (f"Hello, {name}" in browser.request("GET", "/")[1]) == (status == 302)
        return status
