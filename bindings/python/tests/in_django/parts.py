"""What the tests add to the example site."""

from django.contrib.auth import aauthenticate, authenticate
from django.contrib.auth.hashers import Argon2PasswordHasher, PBKDF2PasswordHasher, make_password
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.test import Client
from django.urls import include, path

import dmoprf
from dmoprf.django import Backend, Hasher

PASSWORD = "correct horse"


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


urlpatterns = [
    path("bare/", bare_login),
    path("async/", async_login),
    path("", include("shop.urls")),
]
