"""Copies of the example site, driven from outside as an operator would."""

import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from textwrap import dedent

import pytest
from browser import Browser
from servers import PACKAGE

WRAPPED = ["pbkdf2_sha256", "pbkdf2_sha1", "argon2", "bcrypt_sha256", "bcrypt", "scrypt"]
PASSWORD = "p\u00e4ss word"


class Site:
    def __init__(self, folder, server, settings):
        self.folder = shutil.copytree(
            PACKAGE / "example", folder / "site", ignore=shutil.ignore_patterns("client", "db.*")
        )
        self.configure(f"DMOPRF_DIR = {str(server.client)!r}\n{dedent(settings)}")
        self.options = {"cwd": self.folder, "env": os.environ | {"DJANGO_SECRET_KEY": "for tests"}}

    def configure(self, settings):
        with (self.folder / "shop/settings.py").open("a") as file:
            file.write(dedent(settings))

    def manage(self, *args, input="", status=0):
        command = [sys.executable, "manage.py", *args]
        done = subprocess.run(
            command, input=input, capture_output=True, text=True, check=False, **self.options
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    def shell(self, code, **options):
        return self.manage("shell", "-v0", "-c", dedent(code), **options)

    def table(self):
        with closing(sqlite3.connect(self.folder / "db.sqlite3")) as database:
            return dict(database.execute("SELECT username, password FROM auth_user"))

    @contextmanager
    def under_gunicorn(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port, fd = listener.getsockname()[1], listener.fileno()
            command = [sys.executable, "-m", "gunicorn", "shop.wsgi", f"--bind=fd://{fd}"]
            command += ["--preload", "--workers=3", "--access-logfile=access.log"]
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


def test_a_site_with_every_stock_hasher_is_wrapped_and_logs_in(serve, tmp_path):
    server = serve("--rate", "6/h")
    settings = """
        PASSWORD_HASHERS += [
            "django.contrib.auth.hashers.BCryptPasswordHasher",
            "django.contrib.auth.hashers.MD5PasswordHasher",
        ]
    """
    site = Site(tmp_path, server, settings)
    with (site.folder / "shop/wsgi.py").open("a") as file:
        # The workers then inherit a client with threads and a connection.
        file.write("from django.contrib.auth.hashers import make_password\nmake_password('x')\n")
    assert "no issues" in site.manage("check")
    site.manage("migrate")
    site.shell(f"""
        from django.contrib.auth.hashers import make_password
        from django.contrib.auth.models import User
        for name in {[*WRAPPED, "md5"]}:
            User.objects.create(username=name, password=make_password({PASSWORD!r}, hasher=name))
        User.objects.create_user("sso")
    """)
    before = site.table()

    out = site.manage("dmoprf_wrap", status=2)
    assert all(line in out for line in ("6 wrapped", "1 without a password", "1 left: md5"))
    wrapped = site.table()
    assert all(wrapped[name].startswith("dmoprf$") for name in WRAPPED)
    assert max(map(len, wrapped.values())) <= 128
    assert (wrapped["md5"], wrapped["sso"]) == (before["md5"], before["sso"])

    names = [*WRAPPED, "md5"]
    with site.under_gunicorn(), ThreadPoolExecutor(3) as pool:
        assert set(pool.map(site.log_in, [*names, "sso"], ["wrong"] * 8)) == {200}
        assert site.table() == wrapped
        assert set(pool.map(site.log_in, names)) == {302}
        upgraded = site.table()
        assert all(upgraded[n] != wrapped[n] and upgraded[n].startswith("dmoprf$") for n in names)
        assert set(pool.map(site.log_in, names)) == {302}
        assert site.table() == upgraded
        # The workers agree on an unknown name's tag.
        assert sorted(pool.map(site.log_in, ["nobody"] * 8)) == [200] * 6 + [429] * 2
        server.stop()
        assert site.log_in("argon2") == 503
    log = (site.folder / "access.log").read_text().splitlines()
    assert len({line for line in log if line.endswith("POST")}) > 1


def test_a_site_wraps_rotates_twice_and_leaves_with_no_reset(server, tmp_path):
    def killed_midway(right):
        """Dies inside the second batch's transaction."""
        code = f"""
            import itertools, os, signal
            from django.core.management import call_command
            from django.db.models import QuerySet
            def update(self, calls=itertools.count(), real=QuerySet.update, **fields):
                if next(calls) == 3:
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(self, **fields)
            QuerySet.update = update
            call_command("dmoprf_wrap", "--{right}", "--grant=-", "--batch=2")
        """
        site.shell(code, input=server.grant(right), status=-signal.SIGKILL)

    def job(right, status=0):
        options = {"input": server.grant(right), "status": status}
        return site.manage("dmoprf_wrap", f"--{right}", "--grant", "-", **options)

    site = Site(
        tmp_path, server, 'PASSWORD_HASHERS += ["django.contrib.auth.hashers.BCryptPasswordHasher"]'
    )
    site.shell(f"""
        from django.contrib.auth.hashers import make_password
        from django.contrib.auth.models import User
        from django.core.management import call_command
        call_command("migrate", verbosity=0)
        for name in {WRAPPED}:
            User.objects.create(username=name, password=make_password({PASSWORD!r}, hasher=name))
        User.objects.create_user("new", password={PASSWORD!r})
    """)
    before = site.table()
    assert "6 wrapped" in site.manage("dmoprf_wrap")
    lengths = list(map(len, site.table().values()))
    assert max(lengths) <= 128

    for key in 1, 2:
        server.admin("rotate")
        killed_midway("rewrap")
        out = job("rewrap")
        assert "5 rewrapped" in out and "2 already under" in out and "old key" not in out
        server.destroy(key)
        assert list(map(len, site.table().values())) == lengths

    site.configure("\nPASSWORD_HASHERS.append(PASSWORD_HASHERS.pop(0))\n")
    killed_midway("unwrap")
    out = job("unwrap", status=2)
    assert "4 unwrapped" in out and "1 left: scrypt: this site's hasher cannot read" in out
    page = (PACKAGE.parents[1] / "docs/spec/hash-formats.md").read_text()
    [subclass] = re.findall("^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    (site.folder / "shop/hashers.py").write_text(subclass)
    site.configure("""
        PASSWORD_HASHERS.remove("django.contrib.auth.hashers.ScryptPasswordHasher")
        PASSWORD_HASHERS.append("shop.hashers.ShortScryptHasher")
    """)
    assert "1 unwrapped" in job("unwrap")
    after = site.table()
    assert {name for name in before if after[name] != before[name]} == {"scrypt", "new"}

    server.stop()
    site.configure("""
        import sys
        sys.modules["dmoprf"] = None  # As if it were uninstalled.
        del AUTHENTICATION_BACKENDS
        for names in PASSWORD_HASHERS, MIDDLEWARE, INSTALLED_APPS:
            names[:] = [name for name in names if not name.startswith("dmoprf")]
    """)
    out = site.shell(f"""
        from django.contrib.auth import authenticate
        for name in "scrypt", "new":
            assert authenticate(username=name, password="wrong") is None
        for name in {list(before)}:
            print(authenticate(username=name, password={PASSWORD!r}))
    """)
    assert out.split() == list(before)


@pytest.mark.parametrize(
    "key",
    [
        "UUIDField(primary_key=True, default=uuid.uuid4)",
        "CharField(primary_key=True, max_length=36, default=uuid.uuid4)",
    ],
)
def test_a_custom_user_model(server, tmp_path, key):
    site = Site(tmp_path, server, 'INSTALLED_APPS += ["shop"]\nAUTH_USER_MODEL = "shop.Member"\n')
    models = f"""
        import uuid
        from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
        from django.db import models

        class Member(AbstractBaseUser):
            id = models.{key}
            email = models.EmailField(unique=True)
            USERNAME_FIELD = "email"
            objects = BaseUserManager()
    """
    (site.folder / "shop/models.py").write_text(dedent(models))
    out = site.shell("""
        from django.contrib.auth import authenticate
        from django.contrib.auth.hashers import PBKDF2PasswordHasher
        from django.core.management import call_command
        from shop.models import Member
        call_command("makemigrations", "shop", verbosity=0)
        call_command("migrate", verbosity=0)
        for number in range(5):
            stored = PBKDF2PasswordHasher().encode("pw", "salt", 1000)
            Member.objects.create(email=f"{number}@example.com", password=stored)
        call_command("dmoprf_wrap", batch=2)
        print(*(authenticate(email=f"{number}@example.com", password="pw") for number in (3, 9)))
    """)
    assert out.split() == ["5", "wrapped", "3@example.com", "None"]
