from unittest import mock

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.checks import run_checks
from django.test import override_settings
from parts import ALLAUTH_BACKEND, STOCK_BACKEND, CostlyHasher, column_of

OUR_ALLAUTH = "dmoprf.django.allauth.Backend"
ALLOW_ALL = "django.contrib.auth.backends.AllowAllUsersModelBackend"
REMOTE = "django.contrib.auth.backends.RemoteUserBackend"


def found():
    return [message.id for message in run_checks() if message.id.startswith("dmoprf")]


def test_the_example_passes_without_its_server(server):
    server.stop()
    assert found() == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"DMOPRF_DIR": None}, "E001"),
        ({"DMOPRF_DIR": ["client"]}, "E001"),
        ({"DMOPRF_DIR": "no such folder"}, "E002"),
        ({"PASSWORD_HASHERS": ["parts.CheapHasher"]}, "W001"),
        ({"PASSWORD_HASHERS": ["parts.CheapHasher", "dmoprf.django.Hasher"]}, "W002"),
        ({"AUTHENTICATION_BACKENDS": [STOCK_BACKEND]}, "W003"),
        ({"AUTHENTICATION_BACKENDS": ["dmoprf.django.Backend", STOCK_BACKEND]}, "E006"),
        ({"AUTHENTICATION_BACKENDS": ["parts.EmailBackend", "dmoprf.django.Backend"]}, "E006"),
        ({"AUTHENTICATION_BACKENDS": [ALLOW_ALL, "dmoprf.django.Backend"]}, "E006"),
        ({"AUTHENTICATION_BACKENDS": ["dmoprf.django.Backend", OUR_ALLAUTH]}, "E006"),
        ({"AUTHENTICATION_BACKENDS": [ALLAUTH_BACKEND, "dmoprf.django.Backend"]}, "E005"),
        ({"AUTHENTICATION_BACKENDS": [ALLAUTH_BACKEND]}, "E005"),
        ({"OAUTH2_PROVIDER": {}}, "E007"),
        ({"OAUTH2_PROVIDER": {"CLIENT_SECRET_HASHER": "dmoprf"}}, "E007"),
        ({"OAUTH2_PROVIDER": {"CLIENT_SECRET_HASHER": "unlisted"}}, "E007"),
        ({"AUTHENTICATION_BACKENDS": ["dmoprf.django.Backend", REMOTE]}, "W005"),
        ({"AUTHENTICATION_BACKENDS": ["parts.SignOnBackend", "dmoprf.django.Backend"]}, "W006"),
        ({"MIDDLEWARE": [m for m in settings.MIDDLEWARE if "dmoprf" not in m]}, "W004"),
    ],
)
def test_each_wrong_setting_is_named(server, change, expected):
    with override_settings(**change):
        assert found() == [f"dmoprf.{expected}"]


@pytest.mark.parametrize("other", [REMOTE, "parts.LinkBackend", "axes.backends.AxesBackend"])
def test_a_model_backend_that_checks_no_password_passes(server, other):
    with override_settings(AUTHENTICATION_BACKENDS=[other, "dmoprf.django.Backend"]):
        assert found() == []


@override_settings(OAUTH2_PROVIDER={})
def test_the_step_that_unwraps_client_secrets_takes_a_grant(server):
    [hint] = [message.hint for message in run_checks() if message.id == "dmoprf.E007"]
    assert "--field client_secret --grant -" in hint


def test_a_short_column_and_bad_options_are_errors(server):
    short = mock.patch.object(User._meta.get_field("password"), "max_length", 100)
    with short:
        assert found() == []
    with column_of(101), short:
        assert found() == ["dmoprf.E004"]
    with (
        override_settings(PASSWORD_HASHERS=["parts.CostlyHasher", "parts.CheapHasher"]),
        mock.patch.object(CostlyHasher, "timeout", 0),
    ):
        assert found() == ["dmoprf.E003"]
