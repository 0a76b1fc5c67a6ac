import asyncio
import base64
import pickle
from contextlib import contextmanager
from datetime import timedelta
from hashlib import sha256
from unittest import mock

import pytest
from allauth.idp.oidc.models import Token
from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection
from django.test import AsyncClient, Client, override_settings
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.http import urlsafe_base64_encode
from older import older_record
from parts import (
    LEAVING,
    PASSWORD,
    STOCK_BACKEND,
    add_user,
    is_logged_in,
    log_in,
    rewrap,
    stock_hash,
    stored,
    unwrap,
    wrap,
)

import dmoprf
from dmoprf.django import _user
from dmoprf.django._traces import Traces

WITHOUT_US = {"AUTHENTICATION_BACKENDS": [STOCK_BACKEND], "PASSWORD_HASHERS": LEAVING[:2]}


def stock_session_hash(field):
    """What a thief with SECRET_KEY computes from a guess at the field."""
    salt = "django.contrib.auth.models.AbstractBaseUser.get_session_auth_hash"
    return salted_hmac(salt, field, algorithm="sha256").hexdigest()


def all_sessions():
    return repr([session.get_decoded() for session in Session.objects.all()])


def visitor(user):
    client = Client()
    client.force_login(user)
    return client


def of_an_earlier_release(user):
    with mock.patch.object(User, "get_session_auth_hash", _user._stock_hash):
        return visitor(user)


def engine(name):
    return override_settings(SESSION_ENGINE=f"django.contrib.sessions.backends.{name}")


def rotate_and_rewrap(server):
    server.admin("rotate")
    return rewrap(grant=server.grant("rewrap"))


@contextmanager
def cache_in_the_database():
    backend = {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "site_cache"}
    with override_settings(CACHES={"default": backend}):
        call_command("createcachetable")
        yield


@pytest.mark.parametrize("name", ["db", "cached_db"])
def test_a_session_in_the_database_lasts_from_before_until_after(server, name):
    with engine(name):
        first, second = Client(), Client()
        with override_settings(**WITHOUT_US):
            add_user("ann", stock_hash())
            add_user("bob", stock_hash())
            log_in("ann", client=first)
        assert is_logged_in(first)
        assert "1 sessions carried over" in wrap()
        assert is_logged_in(first)
        log_in("bob", client=second)
        keys = first.session.session_key, second.session.session_key
        assert "session" not in rotate_and_rewrap(server).split("rewrapped")[1]
        assert is_logged_in(first) and is_logged_in(second)
        with override_settings(PASSWORD_HASHERS=LEAVING):
            unwrap(grant=server.grant("unwrap"))
        assert second.session[HASH_SESSION_KEY] == stock_session_hash(stored("bob"))
        with override_settings(**WITHOUT_US):
            assert is_logged_in(first) and is_logged_in(second)
        assert keys == (first.session.session_key, second.session.session_key)


@pytest.mark.parametrize("name", ["db", "cached_db", "cache", "file", "signed_cookies"])
def test_any_session_survives_a_rewrap_and_no_new_password(server, name, tmp_path):
    with engine(name), override_settings(SESSION_FILE_PATH=str(tmp_path)):
        users = [add_user("ann"), add_user("older", older_record(server, PASSWORD)[1:])]
        clients = list(map(visitor, users))
        before = stored("ann"), stored("older")
        rotate_and_rewrap(server)
        assert stored("ann") != before[0] and stored("older") != before[1]
        assert all(map(is_logged_in, clients))
        for user in users:
            user.set_password(PASSWORD)
            user.save()
        assert not any(map(is_logged_in, clients))


def test_an_async_view_takes_a_session_from_before_the_change(server):
    client = AsyncClient()
    with override_settings(**WITHOUT_US):
        client.force_login(add_user("ann", stock_hash()))
    wrap()
    rotate_and_rewrap(server)
    assert asyncio.run(client.get("/async-home/")).content == b"ann"


def test_a_backend_with_rules_of_its_own_takes_no_other_backend_s_session(server):
    client = visitor(add_user("ann"))
    with override_settings(AUTHENTICATION_BACKENDS=["parts.StaffOnlyBackend"]):
        assert not is_logged_in(client)


@pytest.mark.parametrize("is_rewrap", [False, True])
def test_no_session_tests_a_guess_afterwards(server, is_rewrap):
    user = add_user("ann", None if is_rewrap else stock_hash())
    live, expired, _ = (of_an_earlier_release(user) for _ in range(3))
    yesterday = timezone.now() - timedelta(days=1)
    Session.objects.filter(pk=expired.session.session_key).update(expire_date=yesterday)
    with override_settings(SECRET_KEY="an earlier key"):
        unreadable = of_an_earlier_release(user).session.session_key
    uid, token = urlsafe_base64_encode(b"%d" % user.pk), default_token_generator.make_token(user)
    Client().get(f"/accounts/reset/{uid}/{token}/")
    anonymous = Client().session.session_key
    issued = Token(user=user, type=Token.Type.REFRESH_TOKEN, hash="a token")
    issued.data = {"user_auth_hash": sha256(stock_session_hash(user.password).encode()).hexdigest()}
    issued.save()
    leaks = stock_session_hash(user.password), token, issued.data["user_auth_hash"]
    assert all(leak in all_sessions() for leak in leaks[:2])

    rotate_and_rewrap(server) if is_rewrap else wrap()
    issued.refresh_from_db()
    assert not any(leak in all_sessions() + repr(issued.data) for leak in leaks)
    assert not Session.objects.filter(pk=unreadable) and Session.objects.filter(pk=anonymous)
    assert is_logged_in(live) and not is_logged_in(expired) and issued.is_valid()


def test_what_an_earlier_release_left_behind_is_cleared_and_revives_nothing(server, passwords):
    user = add_user("ann", stock_hash())
    client = visitor(user)
    User.objects.update(password=passwords.wrap(user.password)[1:])
    assert "1 sessions cleared" in wrap()
    assert stock_session_hash(user.password) not in all_sessions() and not is_logged_in(client)


def test_a_session_that_a_new_password_ended_stays_ended(server):
    client = visitor(add_user("ann", stock_hash()))
    User.objects.update(password=stock_hash())
    wrap()
    assert not is_logged_in(client)


def test_sessions_outlast_an_upgrade_of_this_package_and_a_new_secret_key(server):
    user, old_key = add_user("ann"), settings.SECRET_KEY
    clients = [visitor(user), visitor(user), of_an_earlier_release(user)]
    with override_settings(SECRET_KEY="a new key", SECRET_KEY_FALLBACKS=[old_key]):
        assert is_logged_in(clients[0]) and is_logged_in(clients[2])
        rotate_and_rewrap(server)
        assert all(map(is_logged_in, clients))


def test_a_job_with_the_wrong_secret_key_changes_nothing(server):
    user = add_user("ann", stock_hash())
    client = visitor(user)
    with override_settings(SECRET_KEY="another site's"):
        assert "SECRET_KEY opens no live session" in wrap(status=2)
    assert stored("ann") == user.password and is_logged_in(client)


@pytest.mark.parametrize("place", ["cache", "token"])
def test_a_job_with_the_wrong_secret_key_erases_nothing_that_is_unsigned(server, place):
    with engine("cache" if place == "cache" else "signed_cookies"), cache_in_the_database():
        cache.clear()
        user = add_user("ann")
        client = visitor(user)
        data = {"user_auth_hash": sha256(user.get_session_auth_hash().encode()).hexdigest()}
        if place == "token":
            Token.objects.create(user=user, type=Token.Type.REFRESH_TOKEN, hash="a", data=data)
        with override_settings(SECRET_KEY="another site's"):
            assert "SECRET_KEY opens no live session" in wrap(status=2)
        wrap()
        assert is_logged_in(client) and all(token.is_valid() for token in Token.objects.all())


def inner_hash_with_nonce(self, secret=None):
    return salted_hmac(
        "own", self.password + self.first_name, secret, algorithm="sha256"
    ).hexdigest()


def outer_hash_with_nonce(self):
    base = AbstractBaseUser.get_session_auth_hash(self)
    return sha256((base + self.first_name).encode()).hexdigest() if self.first_name else base


@pytest.mark.parametrize("has_new_key", [False, True])
@pytest.mark.parametrize(
    "own",
    [
        ("_get_session_auth_hash", inner_hash_with_nonce),
        ("get_session_auth_hash", outer_hash_with_nonce),
    ],
)
def test_a_model_s_own_nonce_still_ends_its_sessions(server, monkeypatch, own, has_new_key):
    monkeypatch.setattr(User, *own)
    user = add_user("ann")
    kept, revoked = visitor(user), [visitor(user)]
    keys = {"SECRET_KEY": "a new key", "SECRET_KEY_FALLBACKS": [settings.SECRET_KEY]}
    if not has_new_key:
        revoked.append(of_an_earlier_release(user))
    with override_settings(**keys if has_new_key else {}):
        assert is_logged_in(kept)
        User.objects.update(first_name="a new nonce")
        assert not any(map(is_logged_in, [kept, *revoked]))
        later = visitor(User.objects.get())
        rotate_and_rewrap(server)
        assert is_logged_in(later)


def test_a_session_that_begins_during_the_job_is_carried_over(server):
    user, clients, real = add_user("ann", stock_hash()), [], dmoprf.Passwords.wrap

    def log_in_first(*arguments):
        clients.append(visitor(user))
        return real(*arguments)

    with mock.patch.object(dmoprf.Passwords, "wrap", log_in_first):
        wrap()
    assert is_logged_in(clients[0])


def test_a_user_and_the_sessions_change_together_or_not_at_all(server):
    user = add_user("ann", stock_hash())
    client = visitor(user)
    with mock.patch.object(Traces, "carry_over", side_effect=KeyboardInterrupt):
        wrap(status=130)
    assert stored("ann") == user.password and is_logged_in(client)


def test_a_worker_s_own_cache_of_a_session_does_not_end_it(server):
    with engine("cached_db"):
        client = visitor(add_user("ann", stock_hash()))
        with mock.patch.object(cache, "delete"):
            wrap()
        assert client.session[HASH_SESSION_KEY] not in all_sessions()
        assert is_logged_in(client) and is_logged_in(client)


def test_a_cache_that_lies_in_the_database_is_reached_and_any_other_is_named(server):
    with engine("cache"), cache_in_the_database():
        user = add_user("ann", stock_hash())
        client = visitor(user)
        assert "outside the database" not in wrap()
        with connection.cursor() as cursor:
            cursor.execute("SELECT value FROM site_cache")
            held = repr([pickle.loads(base64.b64decode(value)) for [value] in cursor.fetchall()])
        assert HASH_SESSION_KEY in held and stock_session_hash(user.password) not in held
        assert is_logged_in(client)
    with engine("cache"):
        add_user("bob", stock_hash())
        assert "outside the database" in wrap()


@pytest.mark.parametrize("fields", [{}, {"undo": "yes"}])
def test_confirming_a_password_keeps_the_session_though_it_upgrades(
    server, atomic_requests, fields
):
    client = visitor(add_user("ann", stock_hash()))
    wrap()
    before = stored("ann")
    assert client.post("/confirm/", {"password": PASSWORD} | fields).content == b"True"
    assert (stored("ann") == before) == bool(fields) and is_logged_in(client)
