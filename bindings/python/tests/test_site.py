from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest
from sites import HASHERS, PASSWORD, Site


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
        for name in {HASHERS}:
            User.objects.create(username=name, password=make_password({PASSWORD!r}, hasher=name))
        User.objects.create_user("sso")
    """)
    before = site.table()

    out = site.manage("dmoprf_wrap")
    assert all(line in out for line in ("7 wrapped", "1 without a password"))
    wrapped = site.table()
    assert all(wrapped[name].startswith("dmoprf$") for name in HASHERS)
    assert max(map(len, wrapped.values())) <= 128
    assert wrapped["sso"] == before["sso"]

    names = HASHERS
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
        from django.test import Client
        from shop.models import Member
        call_command("makemigrations", "shop", verbosity=0)
        call_command("migrate", verbosity=0)
        for number in range(5):
            stored = PBKDF2PasswordHasher().encode("pw", "salt", 1000)
            Member.objects.create(email=f"{number}@example.com", password=stored)
        client = Client(headers={"host": "localhost"})
        client.force_login(Member.objects.first())
        call_command("dmoprf_wrap", batch=2)
        assert client.get("/").status_code == 200
        print(*(authenticate(email=f"{number}@example.com", password="pw") for number in (3, 9)))
    """)
    assert out.split() == [
        "5",
        "wrapped",
        "1",
        "sessions",
        "carried",
        "over",
        "3@example.com",
        "None",
    ]
