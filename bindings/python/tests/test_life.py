"""A running site with all of the packages is hardened, rotates twice and leaves."""

import json
import re
import shutil
import signal
from base64 import b64encode

import databases
from browser import Browser
from servers import PACKAGE
from sites import HASHERS, PASSWORD, Site

STOCK = """
    import pymysql
    from django.contrib.auth.hashers import PBKDF2PasswordHasher
    from shop import packages

    PBKDF2PasswordHasher.iterations = 1000  # test_site.py pays the real cost.
    pymysql.install_as_MySQLdb()
    for names in PASSWORD_HASHERS, MIDDLEWARE, INSTALLED_APPS:
        names[:] = [name for name in names if not name.startswith("dmoprf")]
    PASSWORD_HASHERS += [
        "django.contrib.auth.hashers.BCryptPasswordHasher",
        "django.contrib.auth.hashers.MD5PasswordHasher",
    ]
    globals().update(packages.added_to(globals()))
    AXES_FAILURE_LIMIT = 10
    AUTHENTICATION_BACKENDS = STOCK_BACKENDS = [
        packages.AXES_BACKEND,
        "django.contrib.auth.backends.ModelBackend",
        "allauth.account.auth_backends.AuthenticationBackend",
    ]
"""
HARDENED = """
    PASSWORD_HASHERS.insert(0, "dmoprf.django.Hasher")
    AUTHENTICATION_BACKENDS = [packages.AXES_BACKEND, "dmoprf.django.allauth.Backend"]
    MIDDLEWARE += ["dmoprf.django.Middleware"]
    INSTALLED_APPS += ["dmoprf.django"]
"""
SHORT_SCRYPT = """
    PASSWORD_HASHERS.remove("django.contrib.auth.hashers.ScryptPasswordHasher")
    PASSWORD_HASHERS.append("shop.hashers.ShortScryptHasher")
"""
GONE = """
    import sys

    sys.modules["dmoprf"] = None  # As if it were uninstalled.
    AUTHENTICATION_BACKENDS = STOCK_BACKENDS
    for names in PASSWORD_HASHERS, MIDDLEWARE, INSTALLED_APPS:
        names[:] = [name for name in names if not name.startswith("dmoprf")]
"""
FILL = f"""
    from django.contrib.auth.hashers import make_password
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from oauth2_provider.models import Application

    call_command("migrate", run_syncdb=True, verbosity=0)
    for name in {HASHERS}:
        User.objects.create(username=name, password=make_password({PASSWORD!r}, hasher=name))
    for name in "browser", "app", "regular":
        User.objects.create_user(name, f"{{name}}@example.com", {PASSWORD!r})
    Application.objects.create(
        client_id="app",
        client_secret="secret",
        client_type="confidential",
        authorization_grant_type="client-credentials",
    )
"""
TABLE = """
    import json
    from django.contrib.auth.models import User

    print(json.dumps(dict(User.objects.values_list("username", "password"))))
"""
KILLED_IN_THE_SECOND_BATCH = """
    import itertools, os, signal
    from django.core.management import call_command
    from dmoprf.django._columns import Column

    def swap(*arguments, calls=itertools.count(), real=Column.swap):
        if next(calls) == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments)

    Column.swap = swap
    call_command("dmoprf_wrap", "--rewrap", "--grant=-", "--batch=2")
"""


def test_a_live_site_is_hardened_rotates_twice_and_leaves(server, tmp_path):
    def post_json(path, name):
        body = json.dumps({"username": name, "password": PASSWORD})
        status, text = Browser(site.port).request("POST", path, body, **as_json)
        assert status == 200, text
        return json.loads(text)

    def log_in(name):
        browser = Browser(site.port)
        assert browser.log_in("/allauth/login/", name, PASSWORD, field="login") == 302
        return browser

    def everything_works():
        assert all("Hello" in browser.request("GET", "/")[1] for browser in browsers)
        app = Browser(site.port)
        assert app.request("GET", "/headless/app/v1/auth/session", X_Session_Token=token)[0] == 200
        bearer = "Bearer " + post_json("/api/token/", "regular")["access"]
        assert app.request("GET", "/api/me/", Authorization=bearer) == (200, '"regular"')
        client = "Basic " + b64encode(b"app:secret").decode()
        grant = "grant_type=client_credentials"
        assert app.request("POST", "/oauth/token/", grant, Authorization=client)[0] == 200

    as_json = {"Content_Type": "application/json"}
    database = databases.create("db.sqlite3") | {"ATOMIC_REQUESTS": True}
    site = Site(tmp_path, server, f"DATABASES = {{'default': {database}}}")
    shutil.copy(PACKAGE / "tests/packages.py", site.folder / "shop")
    with (site.folder / "shop/urls.py").open("a") as file:
        file.write("from shop import packages\nurlpatterns += packages.urls()\n")
    site.configure(STOCK)
    site.shell(FILL)
    with site.under_gunicorn(1):
        browsers = [log_in("browser"), log_in("browser@example.com")]
        token = post_json("/headless/app/v1/auth/login", "app")["meta"]["session_token"]
    before = json.loads(site.shell(TABLE))

    site.configure(HARDENED)
    assert "no issues" in site.manage("check", "--tag=security")  # Others warn of MariaDB.
    with site.under_gunicorn(1):
        everything_works()
        out = site.manage("dmoprf_wrap")
        assert "9 wrapped" in out and "3 sessions carried over" in out
        everything_works()
        browsers.append(log_in("pbkdf2_sha256"))

        for key in 1, 2:
            server.admin("rotate")
            grant, done = server.grant("rewrap"), 0
            if key == 1:
                site.shell(KILLED_IN_THE_SECOND_BATCH, input=grant, status=-signal.SIGKILL)
                done = 2
            out = site.manage("dmoprf_wrap", "--rewrap", "--grant", "-", input=grant)
            assert f"{10 - done} rewrapped" in out and "old key" not in out
            server.destroy(key)
            everything_works()
    hardened = json.loads(site.shell(TABLE)).values()
    assert all(each.startswith("dmoprf$v=3$") and len(each) <= 128 for each in hardened)

    site.configure("\nPASSWORD_HASHERS.append(PASSWORD_HASHERS.pop(0))\n")
    unwrap, grant = ["dmoprf_unwrap", "--grant", "-"], server.grant("unwrap")
    out = site.manage(*unwrap, input=grant, status=2)
    assert "Nothing was changed" in out and "scrypt: this site's hasher cannot read" in out
    page = (PACKAGE.parents[1] / "docs/spec/hash-formats.md").read_text()
    subclass = re.search("^```python\n(from base64.*?)^```$", page, re.MULTILINE | re.DOTALL)[1]
    (site.folder / "shop/hashers.py").write_text(subclass)
    site.configure(SHORT_SCRYPT)
    assert "10 unwrapped" in site.manage(*unwrap, input=grant)
    after = json.loads(site.shell(TABLE))
    changed = {name for name in before if after[name] != before[name]}
    assert changed == {"scrypt", "pbkdf2_sha256", "regular"}

    server.stop()
    site.configure(GONE)
    with site.under_gunicorn(1):
        everything_works()
        for name in "scrypt", "regular":
            assert site.log_in(name, "wrong") == 200
        assert {site.log_in(name) for name in before} == {302}
