"""What the tests add to the example site."""

from contextlib import contextmanager
from io import BytesIO, StringIO, TextIOWrapper
from unittest import mock

import packages
from allauth.account.adapter import DefaultAccountAdapter
from django.contrib.auth import aauthenticate, authenticate
from django.contrib.auth.backends import BaseBackend, ModelBackend
from django.contrib.auth.hashers import Argon2PasswordHasher, PBKDF2PasswordHasher, make_password
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.models import CharField
from django.http import HttpResponse
from django.test import Client
from django.urls import include, path

import dmoprf
from dmoprf.django import Backend, Hasher

PASSWORD = "correct horse"
ARGON2 = "django.contrib.auth.hashers.Argon2PasswordHasher"
LEAVING = ["parts.CheapHasher", ARGON2, "dmoprf.django.Hasher"]
STOCK_BACKEND = "django.contrib.auth.backends.ModelBackend"
ALLAUTH_BACKEND = "allauth.account.auth_backends.AuthenticationBackend"


class CheapHasher(PBKDF2PasswordHasher):
    iterations = 1000


class PepperedHasher(CheapHasher):
    def encode(self, password, salt, iterations=None):
        return super().encode(password + "pepper", salt, iterations)


class LenientHasher(CheapHasher):
    def verify(self, password, encoded):
        return super().verify(password, encoded) or super().verify(password + "pepper", encoded)


class PepperedArgon2Hasher(Argon2PasswordHasher):
    memory_cost = 64

    def encode(self, password, salt):
        return super().encode(password + "pepper", salt)

    def verify(self, password, encoded):
        return super().verify(password + "pepper", encoded)


class UninstalledArgon2Hasher(Argon2PasswordHasher):
    library = "no_such_library"


class CostlyHasher(Hasher):
    costs = dmoprf.Costs(memory_kib=20000, passes=3)


class CaselessBackend(Backend):
    def lookup_form(self, username):
        return username.lower()


class DirectoryBackend(BaseBackend):
    def authenticate(self, request, username=None, password=None):
        return User.objects.get(username=username) if password == "from the directory" else None


class EmailBackend(ModelBackend):
    def authenticate(self, request, username=None, password=None):
        user = User.objects.filter(email=username).first()
        return user if user and user.check_password(password) else None


class LinkBackend(ModelBackend):
    def authenticate(self, request, link):
        return None


class PhoneAdapter(DefaultAccountAdapter):
    def get_user_by_phone(self, phone):
        return User.objects.filter(last_name=phone).first()


class SignOnBackend(ModelBackend):
    def authenticate(self, request, **claims):
        return None


class StaffOnlyBackend(Backend):
    def user_can_authenticate(self, user):
        return user.is_staff


def job(name, *args, grant=None, status=0):
    """Pipes any grant in, and returns all that it printed."""
    out, ended = StringIO(), 0
    options = ["--grant", "-"] if grant else []
    try:
        with mock.patch("sys.stdin", TextIOWrapper(BytesIO(f"{grant}\n".encode()))):
            call_command(name, *args, *options, stdout=out, stderr=out)
    except CommandError as error:
        ended = error.returncode
        out.write(str(error))
    assert ended == status, out.getvalue()
    assert not grant or grant[-64:] not in out.getvalue()
    return out.getvalue()


def wrap(*args, **options):
    return job("dmoprf_wrap", *args, **options)


def rewrap(*args, **options):
    return wrap("--rewrap", *args, **options)


def unwrap(*args, **options):
    return job("dmoprf_unwrap", *args, **options)


@contextmanager
def column_of(width):
    """Alters the database alone, as the owner of a stock user model must. It empties the table."""
    stock, altered = User._meta.get_field("password"), CharField(max_length=width)
    altered.set_attributes_from_name("password")
    altered.model = User
    with connection.schema_editor() as editor:
        editor.alter_field(User, stock, altered)
    try:
        yield
    finally:
        User.objects.all().delete()
        with connection.schema_editor() as editor:
            editor.alter_field(User, altered, stock)


def is_logged_in(client):
    return client.get("/").status_code == 200


def stock_hash(algorithm="pbkdf2_sha256"):
    return make_password(PASSWORD, hasher=algorithm)


def add_user(name, stored=None, **fields):
    stored = make_password(PASSWORD) if stored is None else stored
    return User.objects.create(username=name, password=stored, **fields)


def stored(name):
    return User.objects.get(username=name).password


def log_in(name, password=PASSWORD, url="/accounts/login/", client=None):
    return (client or Client()).post(url, {"username": name, "password": password})


def bare_login(request):
    return HttpResponse(str(authenticate(request, **request.POST.dict())))


async def async_login(request):
    return HttpResponse(str(await aauthenticate(request, **request.POST.dict())))


def confirm(request):
    matches = request.user.check_password(request.POST["password"])
    if "undo" in request.POST:
        transaction.set_rollback(True)
    return HttpResponse(str(matches))


async def async_home(request):
    return HttpResponse(str(await request.auser()))


urlpatterns = [
    path("confirm/", confirm),
    path("async-home/", async_home),
    *packages.urls(),
    path("bare/", bare_login),
    path("async/", async_login),
    path("", include("shop.urls")),
]
