"""Beside REST Framework, simplejwt, allauth, axes and django-oauth-toolkit."""

from base64 import b64encode
from hashlib import md5

import jwt
import pytest
from allauth.account.internal.userkit import get_user_auth_hash
from allauth.account.models import EmailAddress
from axes.models import AccessAttempt
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core import mail
from django.test import Client, override_settings
from oauth2_provider.models import Application
from packages import AXES_BACKEND
from parts import (
    ALLAUTH_BACKEND,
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
from rest_framework_simplejwt import serializers
from rest_framework_simplejwt.token_blacklist.models import OutstandingToken
from rest_framework_simplejwt.tokens import RefreshToken

from dmoprf.django.allauth import Backend

OURS = "dmoprf.django.allauth.Backend"
HEADLESS = "/headless/app/v1/auth/"
SECRETS = "--model=oauth2_provider.Application", "--field=client_secret"

with_allauth = override_settings(AUTHENTICATION_BACKENDS=[OURS])


def with_axes(*backends):
    return override_settings(AXES_ENABLED=True, AUTHENTICATION_BACKENDS=[AXES_BACKEND, *backends])


def counted():
    return sum(attempt.failures_since_start for attempt in AccessAttempt.objects.all())


def allauth_log_in(name, password=PASSWORD, client=None):
    return (client or Client()).post("/allauth/login/", {"login": name, "password": password})


def post_json(url, body, **headers):
    return Client().post(url, body, content_type="application/json", headers=headers)


def basic(name, secret):
    return {"authorization": "Basic " + b64encode(f"{name}:{secret}".encode()).decode()}


def add_application(secret):
    kinds = {"client_type": "confidential", "authorization_grant_type": "client-credentials"}
    return Application.objects.create(client_id="app", client_secret=secret, **kinds)


def request_token(secret="secret"):
    fields = {"grant_type": "client_credentials"}
    return Client().post("/oauth/token/", fields, headers=basic("app", secret)).status_code


@pytest.mark.parametrize("backend", ["dmoprf.django.Backend", OURS])
def test_axes_counts_each_guess_that_is_judged(site, atomic_requests, backend):
    server = site("--rate", "2/h")
    add_user("ann", stock_hash())
    with with_axes(backend):
        guesses = ["wrong", "wrong", "wrong", PASSWORD]
        assert [log_in("ann", guess).status_code for guess in guesses] == [200, 200, 429, 429]
        server.stop()
        assert log_in("ann").status_code == log_in("ann", "wrong").status_code == 503
        assert counted() == 2


def test_axes_counts_a_guess_that_an_earlier_backend_judged(server, atomic_requests):
    add_user("ann", make_password(None))
    server.stop()
    with with_axes("parts.DirectoryBackend", "dmoprf.django.Backend"):
        assert log_in("ann", "from the directory").status_code == 302
        assert [log_in("ann", "wrong").status_code for _ in range(2)] == [503, 503]
        assert counted() == 2
        log_in("ann", "wrong")
        assert log_in("ann", "from the directory").status_code == 429


@with_allauth
@pytest.mark.parametrize("suffix", ["", "@example.com"])
@pytest.mark.parametrize("name", ["ann", "unwrapped", "sso", "nobody"])
def test_allauth_charges_once_and_throttles_every_name_alike(site, name, suffix):
    server = site("--rate", "3/h")
    for user, password in ("ann", None), ("unwrapped", stock_hash()), ("sso", make_password(None)):
        add_user(user, password, email=f"{user}@example.com")
    name += suffix
    for typed in name, name.upper(), name.title():
        with server.spending(1):
            assert allauth_log_in(typed, "wrong").status_code == 200
    assert allauth_log_in(name).status_code == log_in(name).status_code == 429


@with_allauth
@pytest.mark.parametrize("suffix", ["", "@example.com"])
def test_allauth_shows_no_name_by_another_spelling(site, suffix):
    def statuses(name):
        # The Kelvin sign is a capital K to Python, but not to every database.
        spellings = name, name.upper(), name.replace("k", "\u212a"), name.replace("a", "\u00e1")
        guesses = [{"username": each + suffix, "password": "wrong"} for each in spellings]
        return [Client().post("/bare/", guess).status_code for guess in guesses]

    site("--rate", "1/h")
    add_user("kate" + suffix, email="kate@example.com")
    add_user("other", email="kati@example.com")
    unknown = statuses("katb")
    assert statuses("kate") == unknown and unknown[:3] == [200, 429, 429]
    assert not suffix or statuses("kati") == unknown


@override_settings(AUTHENTICATION_BACKENDS=[OURS], ACCOUNT_ADAPTER="parts.PhoneAdapter")
@pytest.mark.parametrize(
    ("methods", "name", "spent", "tried"),
    [
        ({"phone", "email"}, "ann", {"username": "{}"}, {"phone": "{}"}),
        ({"phone", "email"}, "ann", {"username": "phone {}"}, {"phone": "{}"}),
        ({"phone", "username"}, "ann", {"username": "{}"}, {"username": "{}", "phone": "{}"}),
        ({"phone"}, "+15550001", {"username": "{}"}, {"phone": "{}"}),
        ({"username", "email"}, "+15550001", {"email": "{}"}, {"username": "{}"}),
    ],
)
def test_allauth_shows_no_user_by_a_second_kind_of_lookup(site, methods, name, spent, tried):
    def status(fields, number):
        filled = {key: value.format(number) for key, value in fields.items()}
        return Client().post("/bare/", filled | {"password": "wrong"}).status_code

    site("--rate", "1/h")
    add_user(name, last_name="+15550001")
    with override_settings(ACCOUNT_LOGIN_METHODS=methods):
        known, unknown = (
            [status(fields, number) for fields in (spent, tried, tried)]
            for number in ("+15550001", "+15550002")
        )
    assert known == unknown and known[-1] == 429


@with_allauth
def test_the_empty_password_is_refused_as_allauth_does(server):
    add_user("ann", make_password("", hasher="md5"))
    assert log_in("ann", "", url="/bare/").content == b"None"


@with_allauth
def test_allauth_s_logins_work(server):
    user, client = add_user("ann", stock_hash()), Client()
    EmailAddress.objects.create(user=user, email="ann@example.com", verified=True, primary=True)
    for name in "ANN", "Ann@example.com":
        with server.spending(1):
            assert allauth_log_in(name, client=client).status_code == 302
        assert is_logged_in(client) and stored("ann").startswith("dmoprf$")
        client.logout()
    add_user("gone", is_active=False)
    assert allauth_log_in("gone").url == "/allauth/inactive/"
    fields = {"username": "new", "password1": PASSWORD, "password2": PASSWORD}
    assert client.post("/allauth/signup/", fields).status_code == 302 and is_logged_in(client)


@with_allauth
def test_allauth_s_reauthentication_charges_once_and_keeps_the_session(server):
    client = Client()
    client.force_login(user := add_user("ann", stock_hash(), email="ann@example.com"))
    EmailAddress.objects.create(user=user, email=user.email, verified=True, primary=True)
    wrap()
    for password, status in ("wrong", 200), (PASSWORD, 302):
        with server.spending(1):
            response = client.post("/allauth/reauthenticate/", {"password": password})
        assert response.status_code == status and is_logged_in(client)


@override_settings(AUTHENTICATION_BACKENDS=[OURS], ACCOUNT_LOGIN_METHODS={"email"})
def test_the_admin_takes_a_username_where_allauth_takes_none(server, monkeypatch):
    add_user("root", is_staff=True)
    assert log_in("root", url="/admin/login/").status_code == 302
    monkeypatch.setattr(Backend, "model_backend", False)
    assert log_in("root", url="/admin/login/").status_code == 200


def test_a_headless_token_outlasts_the_change_a_wrap_and_a_rewrap(server):
    def is_valid():
        return Client().get(HEADLESS + "session", headers={"x-session-token": token}).json()

    before = {"AUTHENTICATION_BACKENDS": [ALLAUTH_BACKEND, STOCK_BACKEND]}
    with override_settings(PASSWORD_HASHERS=LEAVING[:1], **before):
        add_user("ann", stock_hash())
        response = post_json(HEADLESS + "login", {"username": "ann", "password": PASSWORD})
        token = response.json()["meta"]["session_token"]
    with with_allauth:
        answers = [is_valid(), wrap() and is_valid()]
        server.admin("rotate")
        answers.append(rewrap(grant=server.grant("rewrap")) and is_valid())
    assert [answer["meta"] for answer in answers] == [{"is_authenticated": True}] * 3


@with_allauth
def test_a_login_that_waits_for_a_code_keeps_no_old_hash_and_goes_on(server):
    user, client = add_user("ann", stock_hash(), email="ann@example.com"), Client()
    EmailAddress.objects.create(user=user, email=user.email, verified=True, primary=True)
    url = client.post("/allauth/login/code/", {"email": user.email}).url
    assert get_user_auth_hash(user) in repr(Session.objects.get().get_decoded())
    wrap()
    assert get_user_auth_hash(user) not in repr(Session.objects.get().get_decoded())
    code = client.session["account_login"]["state"]["stages"]["login_by_code"]["data"]["code"]
    assert code in mail.outbox[0].body
    client.post(url, {"code": code})
    assert is_logged_in(client)


@with_allauth
@pytest.mark.parametrize("status", [429, 503])
def test_an_api_is_answered_in_json(site, status):
    server = site("--rate", "1/h")
    add_user("ann")
    log_in("ann", "wrong")
    if status == 503:
        server.stop()
    fields = {"username": "ann", "password": PASSWORD}
    for response in (
        post_json("/api/token/", fields),
        Client().post("/api/token/", fields, headers={"accept": "*/*"}),
        Client().get("/api/me/", headers=basic("ann", PASSWORD)),
        Client().post("/api/token/?format=json", fields, headers={"accept": "text/html,*/*"}),
        post_json(HEADLESS + "login", fields),
        Client().post("/bare/", fields, headers={"accept": "application/json, text/html;q=0.9"}),
        Client().post("/bare/", fields, headers={"accept": "application/problem+json"}),
    ):
        body = response.json()
        assert response.status_code == body["status"] == status
        assert "Try again" in body["detail"] == body["errors"][0]["message"]
        assert status == 503 or int(response["Retry-After"]) > 60
    for accept in "text/html, application/json;q=0.9", "*/*":
        response = Client().post("/bare/", fields, headers={"accept": accept})
        assert response.status_code == status and "text/html" in response["Content-Type"]


def claims():
    texts = filter(None, OutstandingToken.objects.values_list("token", flat=True))
    return repr([jwt.decode(text, options={"verify_signature": False}) for text in texts])


def test_a_refresh_after_the_wrap_stores_no_old_hash(server, monkeypatch):
    monkeypatch.setattr(serializers.api_settings, "ROTATE_REFRESH_TOKENS", True)
    user = add_user("ann", stock_hash())
    token, leak = RefreshToken.for_user(user), md5(user.password.encode()).hexdigest().upper()
    assert token["hash_password"] == leak
    wrap()
    assert serializers.TokenRefreshSerializer(data={"refresh": str(token)}).is_valid()
    assert claims().count("jti") == 2 and leak not in claims()


def test_simplejwt_s_tokens_end_and_its_table_keeps_no_old_hash(server):
    def status(token):
        return Client().get("/api/me/", headers={"authorization": f"Bearer {token}"}).status_code

    user = add_user("ann", stock_hash())
    live, expired = RefreshToken.for_user(user), RefreshToken.for_user(user)
    expired["exp"] = 1
    for token in live, expired:  # As they were stored before the app was listed.
        OutstandingToken.objects.filter(jti=token["jti"]).update(token=str(token))
    leak = md5(user.password.encode()).hexdigest().upper()
    assert claims().count(leak) == 2 and status(live.access_token) == 200
    assert "2 stored tokens cleared" in wrap()
    assert leak not in claims() and status(live.access_token) == 401
    kept = RefreshToken(OutstandingToken.objects.get(jti=live["jti"]).token)
    assert status(kept.access_token) == 401 and kept.blacklist()

    fresh = post_json("/api/token/", {"username": "ann", "password": PASSWORD}).json()
    assert "tokens cleared" not in wrap() and status(fresh["access"]) == 200


def test_oauth_clients_never_meet_the_server(server):
    add_application("secret")
    server.stop()
    assert {request_token() for _ in range(35)} == {200} and request_token("wrong") == 401


def test_a_record_in_a_column_of_any_name_is_pointed_out(server):
    add_user("ann", last_name=make_password("1234"))
    server.admin("rotate")
    advice = "run this with --model auth.User --field last_name"
    assert advice in rewrap(grant=server.grant("rewrap"), status=2)
    with override_settings(PASSWORD_HASHERS=LEAVING):
        assert advice in unwrap("--dry-run", status=2)


def test_client_secrets_that_are_records_are_pointed_out_moved_and_unwrapped(server):
    add_user("ann")
    add_application(make_password("secret"))
    assert "other records" not in rewrap()
    server.admin("rotate")
    grant, advice = server.grant("rewrap"), "--model oauth2_provider.Application --field client_"
    out = rewrap(grant=grant, status=2)
    assert "1 rewrapped" in out
    assert f"1 other records still need an old key: run this with {advice}" in out
    assert "1 rewrapped" in rewrap(*SECRETS, grant=grant)
    assert "other records" not in rewrap()
    server.destroy(1)
    assert request_token() == 200

    with override_settings(PASSWORD_HASHERS=LEAVING[::-1]):
        assert advice in unwrap("--dry-run", status=2)
        assert "1 unwrapped" in unwrap(*SECRETS, grant=server.grant("unwrap"))
        server.stop()
        assert (request_token(), request_token("wrong")) == (200, 401)
    assert User.objects.get().password.startswith("dmoprf$")
