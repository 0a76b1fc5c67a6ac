"""The example site in this process, with a second database and cheap stock hashers."""

import os
import sys

import django
import pytest
from django.conf import settings
from django.core import mail
from django.core.management import call_command
from django.test import override_settings
from servers import PACKAGE

os.environ["DJANGO_SECRET_KEY"] = "for tests"
sys.path.append(str(PACKAGE / "example"))
from shop import settings as example

settings.configure(
    **{name: value for name, value in vars(example).items() if name.isupper()}
    | {
        "ALLOWED_HOSTS": ["testserver"],
        "ADMINS": ["ops@example.com"] if django.VERSION >= (6,) else [("Ops", "ops@example.com")],
        "EMAIL_BACKEND": "django.core.mail.backends.locmem.EmailBackend",
        "DATABASES": {
            # Shared between threads, as async views need.
            name: {
                "ENGINE": "django.db.backends.sqlite3",
                "NAME": f"file:{name}?mode=memory&cache=shared",
            }
            for name in ("default", "other")
        },
        "PASSWORD_HASHERS": [
            "dmoprf.django.Hasher",
            "parts.CheapHasher",
            "django.contrib.auth.hashers.MD5PasswordHasher",
        ],
        "ROOT_URLCONF": "parts",
    }
)
django.setup()


@pytest.fixture(scope="session")
def tables():
    for database in settings.DATABASES:
        call_command("migrate", database=database, verbosity=0)


@pytest.fixture(autouse=True)
def empty_site(tables):
    from django.contrib.auth.models import User

    mail.outbox = []
    for database in settings.DATABASES:
        User.objects.using(database).all().delete()


@pytest.fixture
def site(request, serve):
    """Starts a server with these options, and points the site at it."""

    def start(*options):
        server = serve(*options)
        override = override_settings(DMOPRF_DIR=server.client)
        override.enable()
        request.addfinalizer(override.disable)
        return server

    return start


@pytest.fixture
def server(site):
    return site()
