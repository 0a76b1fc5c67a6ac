"""The example site in this process, with other packages, a second database and cheap hashers."""

import os
import sys
from unittest import mock

import databases
import django
import pytest
from django.apps import apps
from django.conf import settings
from django.core import mail
from django.core.cache import cache
from django.core.management import call_command
from django.db import connections
from servers import PACKAGE
from sites import SECRET_KEY

os.environ["DJANGO_SECRET_KEY"] = SECRET_KEY
sys.path.append(str(PACKAGE / "example"))
import packages
from shop import settings as example

IN_MEMORY = "file:{}?mode=memory&cache=shared"  # Shared between threads, as async views need.
DATABASES = {
    "default": databases.create(IN_MEMORY.format("default")),
    "other": {"ENGINE": "django.db.backends.sqlite3", "NAME": IN_MEMORY.format("other")},
}

settings.configure(
    **{name: value for name, value in vars(example).items() if name.isupper()}
    | packages.added_to(vars(example))
    | {
        "AXES_ENABLED": False,
        "ALLOWED_HOSTS": ["testserver"],
        "ADMINS": ["ops@example.com"] if django.VERSION >= (6,) else [("Ops", "ops@example.com")],
        "EMAIL_BACKEND": "django.core.mail.backends.locmem.EmailBackend",
        "DATABASES": DATABASES,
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
        call_command("migrate", database=database, run_syncdb=True, verbosity=0)


@pytest.fixture(autouse=True)
def empty_site(tables):
    mail.outbox = []
    cache.clear()
    labels = "token_blacklist.OutstandingToken", "oauth2_provider.Application", "auth.User"
    for database in settings.DATABASES:
        for label in *labels, "sessions.Session", "axes.AccessAttempt", "allauth_idp_oidc.Client":
            apps.get_model(label).objects.using(database).all().delete()


@pytest.fixture
def atomic_requests():
    with mock.patch.dict(connections.settings["default"], ATOMIC_REQUESTS=True):
        yield


@pytest.fixture
def site(serve):
    """Starts a server with these options, and points the site at it."""

    def start(*options):
        server = serve(*options)
        # An override would outlast one that decorates the test, and then restore that one.
        settings.DMOPRF_DIR = server.client
        return server

    return start


@pytest.fixture
def server(site):
    return site()
