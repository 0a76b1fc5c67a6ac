import asyncio
import gc
import hashlib
from collections import Counter
from threading import Thread
from unittest import mock

import bcrypt
import pytest
from django.conf import settings
from django.contrib.auth import aauthenticate, authenticate, user_login_failed
from django.contrib.auth.hashers import check_password, get_hasher, make_password
from django.contrib.auth.models import User, UserManager
from django.contrib.auth.tokens import default_token_generator
from django.core import mail
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import AsyncClient, Client, override_settings
from django.utils.http import urlsafe_base64_encode
from django.views.debug import ExceptionReporter
from older import older_pbkdf2, older_record
from parts import (
    PASSWORD,
    CheapHasher,
    add_user,
    column_of,
    is_logged_in,
    log_in,
    stock_hash,
    stored,
)
from servers import command, recording

import dmoprf
from dmoprf.django import _names
from dmoprf.django._columns import Column
from dmoprf.django._decoys import choose_stand_in
from dmoprf.django._hasher import _Upgrade

INVALID = b"Please enter a correct username and password"


def wrapped(passwords):
    return passwords.wrap(stock_hash())[1:]


def is_current(record):
    return record.startswith("dmoprf$") and not get_hasher().must_update(record)


@pytest.fixture
def failures():
    receiver = mock.Mock()

    def note(**kwargs):
        receiver()

    user_login_failed.connect(note)
    yield receiver
    user_login_failed.disconnect(note)


def test_a_login_takes_one_evaluation(server):
    record = add_user("ann").password
    assert len(record) <= 128
    with server.spending(1):
        assert log_in("ann").status_code == 302
    with server.spending(1):
        assert INVALID in log_in("ann", "wrong").content
    assert stored("ann") == record


@override_settings(
    PASSWORD_HASHERS=["dmoprf.django.Hasher", "django.contrib.auth.hashers.BCryptPasswordHasher"]
)
def test_a_typo_that_plain_bcrypt_did_not_check_is_not_stored(server, monkeypatch):
    # Before its version 5, the package cut a long password where it now refuses one.
    hashpw = bcrypt.hashpw
    monkeypatch.setattr(bcrypt, "hashpw", lambda password, salt: hashpw(password[:72], salt))
    stock = "bcrypt$" + bcrypt.hashpw(b"a" * 80, bcrypt.gensalt(4)).decode()
    add_user("ann", stock)
    assert authenticate(username="ann", password="a" * 79 + "b")
    assert stored("ann") == stock


def test_right_passwords_do_not_use_up_the_rate_and_wrong_ones_still_do(site):
    site("--rate", "4/h")
    add_user("ann")
    assert all(authenticate(username="ann", password=PASSWORD) for _ in range(35))
    statuses = [log_in("ann", "wrong").status_code for _ in range(5)]
    assert (statuses[0], statuses[-1]) == (200, 429)


def test_records_cross_to_the_command_and_back(server):
    folder, typed = ["--dir", server.client], PASSWORD.encode()
    command("password", "verify", *folder, make_password(PASSWORD), input=typed)
    add_user("ann", command("password", "hash", *folder, input=typed))
    assert log_in("ann").status_code == 503
    call_command("dmoprf_wrap", verbosity=0)
    assert log_in("ann").status_code == 302


@pytest.mark.parametrize("algorithm", ["pbkdf2_sha256", "md5"])
def test_a_stock_hash_is_upgraded_after_its_one_charge(server, algorithm):
    add_user("ann", stock_hash(algorithm))
    with server.spending(1):
        assert log_in("ann").status_code == 302
    assert is_current(stored("ann")) and check_password(PASSWORD, stored("ann"))


@column_of(255)  # For format 1.
def test_whatever_is_out_of_date_is_upgraded_with_the_login_s_one_evaluation(server, passwords):
    def upgrades():
        before = stored("ann")
        with server.spending(1):
            assert INVALID in log_in("ann", "wrong").content
        assert stored("ann") == before
        client = Client()
        with server.spending(1):
            assert log_in("ann", client=client).status_code == 302
        assert b"Hello, ann" in client.get("/").content
        return stored("ann") != before and is_current(stored("ann"))

    add_user("ann", wrapped(passwords))
    assert not is_current(stored("ann")) and upgrades()
    for version in 1, 2:
        User.objects.update(password=older_record(server, PASSWORD, version)[1:])
        assert not is_current(stored("ann")) and upgrades()
        assert stored("ann").startswith("dmoprf$v=3$")
    server.admin("rotate")
    assert upgrades()
    with override_settings(PASSWORD_HASHERS=["parts.CostlyHasher"]):
        assert upgrades()
        assert get_hasher().decode(stored("ann"))["costs"]["t"] == 3


def test_the_first_login_after_a_rotation_upgrades(server):
    before = add_user("ann").password
    server.admin("rotate")
    assert authenticate(username="ann", password=PASSWORD)
    assert stored("ann") != before and check_password(PASSWORD, stored("ann"))


def test_a_record_that_has_used_half_of_its_cap_is_replaced(site):
    site("--lifetime-cap", "4")
    before = add_user("ann").password
    assert all(authenticate(username="ann", password=PASSWORD) for _ in range(6))
    assert stored("ann") != before


def test_a_failed_upgrade_keeps_the_login_and_the_record(server, passwords, caplog):
    record = add_user("ann", wrapped(passwords)).password
    with (
        recording(server, down="/v1/pads") as (url, _),
        override_settings(DMOPRF_DIR=server.enrol("proxied", url=url)),
    ):
        assert log_in("ann").status_code == 302
    assert stored("ann") == record and "not upgraded" in caplog.text


def test_a_guess_at_an_unwrapped_hash_is_charged_on_every_path_before_it_is_checked(site):
    site("--rate", "3/h")
    user = add_user("ann", stock_hash())
    assert not user.check_password("wrong") and not asyncio.run(user.acheck_password("wrong"))
    own = lambda self, password: check_password(password, self.password)
    with mock.patch.object(User, "check_password", own):
        assert authenticate(username="ann", password="wrong") is None
        with mock.patch.object(CheapHasher, "verify") as verify:
            assert log_in("ann").status_code == 429
    with pytest.raises(dmoprf.Throttled):
        user.check_password("x" * 70000)
    verify.assert_not_called()


def test_the_empty_password_gets_no_record_but_its_stock_hash_logs_in(server):
    with pytest.raises(dmoprf.PasswordEmpty):
        make_password("")
    user = add_user("ann", make_password("", hasher="md5"))
    assert authenticate(username="ann", password="") == user


def test_an_outage_judges_no_guess_at_an_unwrapped_hash(server, failures):
    add_user("ann", stock_hash())
    assert authenticate(username="ann", password="\ud800") is None
    server.stop()
    assert log_in("ann").status_code == log_in("ann", "wrong").status_code == 503
    assert log_in("nobody").status_code == 503 and failures.call_count == 1


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_an_upgrade_does_not_undo_a_reset_that_came_meanwhile(server, passwords, is_wrapped):
    add_user("ann", wrapped(passwords) if is_wrapped else stock_hash())
    hasher, reset, client = type(get_hasher()), make_password("new"), Client()
    encode = hasher.encode

    def reset_first(*arguments):
        User.objects.update(password=reset)
        return encode(*arguments)

    with mock.patch.object(hasher, "encode", reset_first):
        assert log_in("ann", client=client).status_code == 302
    assert stored("ann") == reset and b"Hello, ann" not in client.get("/").content


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_both_of_a_first_login_that_is_sent_twice_work(server, passwords, is_wrapped):
    add_user("ann", wrapped(passwords) if is_wrapped else stock_hash())
    clients, swap = [Client(), Client()], Column.swap

    def let_the_other_win(*arguments):
        with mock.patch.object(Column, "swap", swap):
            other = Thread(target=lambda: log_in("ann", client=clients[1]))
            other.start()
            other.join()
        return swap(*arguments)

    with mock.patch.object(Column, "swap", let_the_other_win):
        assert log_in("ann", client=clients[0]).status_code == 302
    assert all(map(is_logged_in, clients)) and is_current(stored("ann"))


def test_a_user_model_with_its_own_check_keeps_its_say(server):
    add_user("ann")
    with mock.patch.object(User, "check_password", return_value=False):
        assert authenticate(username="ann", password=PASSWORD) is None


@column_of(255)
def test_a_match_on_part_of_a_password_replaces_nothing(server, passwords):
    old = bcrypt.hashpw(b"pw", bcrypt.gensalt(4)).decode()
    record = add_user("ann", passwords.wrap(old, cut_at_nul=True)[1:]).password
    with server.spending(1):
        assert authenticate(username="ann", password="pw\0rest")
    assert stored("ann") == record


@pytest.mark.parametrize(("salt", "version"), [("s" * 22, 3), ("s" * 40, 2)])
def test_a_match_on_part_of_a_password_rewraps_an_older_record_if_that_fits(server, salt, version):
    digest = hashlib.pbkdf2_hmac("sha256", b"pw", salt.encode(), 1000)
    add_user("ann", older_pbkdf2(server, salt, digest)[1:])
    assert authenticate(username="ann", password="pw\0")
    assert stored("ann").startswith(f"dmoprf$v={version}$") and len(stored("ann")) <= 128
    assert check_password("pw", stored("ann"))


def test_a_replacement_lasts_only_for_its_own_check(server, passwords):
    assert check_password(PASSWORD, wrapped(passwords))
    assert not [each for each in gc.get_objects() if type(each) is _Upgrade and each.password]
    made = []
    assert check_password(PASSWORD, wrapped(passwords), lambda _: made.append(make_password("new")))
    assert check_password("new", made[0])


@pytest.mark.parametrize("name", ["ann", "unwrapped", "inactive", "sso", "empty", "odd", "nobody"])
def test_every_kind_of_user_fails_alike(site, failures, name):
    server = site("--rate", "3/h")
    add_user("ann")
    add_user("unwrapped", stock_hash())
    add_user("inactive", is_active=False)
    add_user("sso", make_password(None))
    add_user("empty", "")
    add_user("odd", "sha1$no$hasher")
    tries = 3
    for _ in range(tries):
        with server.spending(1):
            assert INVALID in log_in(name, "wrong").content
    response = log_in(name, "wrong")
    assert response.status_code == 429 and int(response["Retry-After"]) > 60
    assert b"<h1>Shop</h1>" in response.content and b"Too many attempts" in response.content
    assert log_in(name).status_code == 429 and failures.call_count == tries


def test_an_inactive_user_s_right_password_fails(server):
    add_user("ann", is_active=False)
    with server.spending(1):
        assert INVALID in log_in("ann").content


def test_unknown_names_imitate_the_tables_own_mix(server, passwords):
    for number in range(4):
        add_user(f"user {number}", str(number))
    names = [str(number) for number in range(400)]
    before = [choose_stand_in(User, name) for name in names]
    assert len(Counter(before)) == 4 and min(Counter(before).values()) > 60
    add_user("newest", "4")
    after = [choose_stand_in(User, name) for name in names]
    assert {new for old, new in zip(before, after, strict=True) if new != old} == {"4"}

    record = older_record(server, PASSWORD)
    server.admin("rotate")
    User.objects.update(password=passwords.rewrap(record).record[1:])
    for name in "newest", "nobody":
        with server.spending(2):
            assert authenticate(username=name, password="wrong") is None

    User.objects.update(password=stock_hash())
    with mock.patch.object(CheapHasher, "verify", return_value=True) as stock, server.spending(1):
        assert authenticate(username="nobody", password=PASSWORD) is None
    assert stock.call_count == 1
    for damaged in "dmoprf$v=2$cut", "pbkdf2_sha256$cut":
        User.objects.update(password=damaged)
        with server.spending(1):
            assert authenticate(username="nobody", password=PASSWORD) is None


def assert_spellings_show_nothing(spellings):
    """Each spelling is throttled after the first, or not, whether or not that name is a user's."""
    add_user("rosa")

    def statuses(name):
        credentials = [{"username": spell(name), "password": "wrong"} for spell in spellings]
        return [Client().post("/bare/", each).status_code for each in credentials]

    known = statuses("rosa")
    assert statuses("rosb") == known
    return known


def test_the_database_s_collation_shows_no_name(site):
    site("--rate", "1/h")
    tails = " ", "\t", "\u00a0", "\u200b", "x"
    spellings = [str, str.upper, lambda name: name.replace("o", "\u00f3")]
    spellings += [lambda name: name.replace("s", "\u00df")]
    spellings += [lambda name, tail=tail: name + tail for tail in tails]
    known = assert_spellings_show_nothing(spellings)
    assert known[:4] == ([200, 429, 429, 429] if connection.vendor == "mysql" else [200] * 4)


def test_a_manager_that_ignores_case_shows_no_name(site):
    site("--rate", "1/h")
    with (
        mock.patch.dict(_names._ignores_case, clear=True),
        mock.patch.object(
            UserManager, "get_by_natural_key", lambda self, name: self.get(username__iexact=name)
        ),
    ):
        assert assert_spellings_show_nothing([str, str.upper, str.title]) == [200, 429, 429]


@override_settings(AUTHENTICATION_BACKENDS=["parts.CaselessBackend"])
def test_a_site_says_which_names_are_one(site):
    site("--rate", "1/h")
    assert [log_in(name).status_code for name in ("bob", "BOB", "eve")] == [200, 429, 200]


@pytest.mark.parametrize("debug", [False, True])
def test_an_outage_is_a_503_that_shows_no_password(server, failures, debug):
    add_user("ann", is_staff=True)
    server.stop()
    with override_settings(DEBUG=debug):
        for url in "/accounts/login/", "/admin/login/", "/bare/", "/async/":
            response = log_in("ann", url=url)
            assert response.status_code == 503 and b"Try again" in response.content
            assert PASSWORD.encode() not in response.content
    assert failures.call_count == 0
    assert len(mail.outbox) == (0 if debug else 4)
    assert not any(PASSWORD in message.body for message in mail.outbox)


@pytest.mark.parametrize("url", ["/bare/", "/async/"])
def test_without_the_middleware_no_frame_shows_the_password(server, url):
    add_user("ann")
    server.stop()
    with override_settings(MIDDLEWARE=[m for m in settings.MIDDLEWARE if "dmoprf" not in m]):
        response = log_in("ann", url=url, client=Client(raise_request_exception=False))
    assert response.exc_info[0] is dmoprf.Unavailable
    frames = ExceptionReporter(None, *response.exc_info).get_traceback_frames()
    ours = next(at for at, frame in enumerate(frames) if "_backend" in frame["filename"])
    assert [
        each["function"] for each in frames[ours:] if PASSWORD in repr(list(each["vars"]))
    ] == []


def test_a_record_that_cannot_be_checked_is_no_wrong_password(server, caplog):
    blog = dmoprf.Passwords(server.enrol("blog", tenant="blog"))
    add_user("foreign", blog.hash(PASSWORD)[1:])
    add_user("damaged", make_password(PASSWORD)[:-1])
    for name in "foreign", "damaged":
        response = log_in(name)
        assert response.status_code == 503 and b"Reset it" in response.content
    assert "unknown key" in caplog.text and "damaged" in caplog.text


def test_a_change_works_and_an_outage_loses_no_password_or_reset_link(server):
    def change(old, new):
        fields = {"old_password": old, "new_password1": new, "new_password2": new}
        return client.post("/accounts/password_change/", fields).status_code

    user, client = add_user("ann"), Client()
    log_in("ann", client=client)
    assert (change("wrong", "second"), change(PASSWORD, "x" * 70000)) == (200, 400)
    assert change(PASSWORD, "second") == 302
    assert check_password("second", stored("ann"))

    user.refresh_from_db()
    uid, token = urlsafe_base64_encode(b"%d" % user.pk), default_token_generator.make_token(user)
    form = client.get(f"/accounts/reset/{uid}/{token}/").url
    fields = {"new_password1": "third", "new_password2": "third"}
    server.stop()
    assert change("second", "third") == client.post(form, fields).status_code == 503
    assert stored("ann") == user.password
    assert b"new_password1" in client.get(form).content


def test_commands_say_one_line_in_an_outage(server, monkeypatch):
    before = add_user("ann").password
    server.stop()
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    monkeypatch.setattr("getpass.getpass", lambda prompt: "new password")
    for args in (
        ["createsuperuser", "--noinput", "--username=root", "--email=root@example.com"],
        ["changepassword", "ann"],
    ):
        with pytest.raises(CommandError, match="127.0.0.1") as failure:
            call_command(*args)
        assert isinstance(failure.value, dmoprf.Unavailable) and failure.value.returncode == 4
    assert list(User.objects.values_list("password", flat=True)) == [before]


def test_async_logins_upgrade_too(server, passwords):
    users = [add_user(name, wrapped(passwords)) for name in ("ann", "bob")]

    async def main():
        assert await aauthenticate(username="nobody", password=PASSWORD) is None
        assert not await users[0].acheck_password("wrong")
        assert await users[0].acheck_password(PASSWORD)
        return await AsyncClient().post("/async/", {"username": "bob", "password": PASSWORD})

    with server.spending(4):
        assert asyncio.run(main()).content == b"bob"
    assert is_current(stored("ann")) and is_current(stored("bob"))


def test_the_admin_shows_a_summary_without_the_record(server, passwords):
    client = Client()
    client.force_login(add_user("root", is_staff=True, is_superuser=True))
    record = wrapped(passwords)
    server.stop()
    page = client.get(f"/admin/auth/user/{add_user('ann', record).pk}/change/").content.decode()
    assert all(word in page for word in ("dmoprf", "wrapped hash", "pbkdf2", record[13:29]))
    assert not any(record[at : at + 8] in page for at in range(30, len(record) - 8))
    page = client.get(f"/admin/auth/user/{add_user('bob', record[:-1]).pk}/change/").content
    assert b"damaged" in page


def test_a_site_can_leave_or_test_without_the_hasher(server):
    add_user("ann")
    with override_settings(PASSWORD_HASHERS=["parts.CheapHasher", "dmoprf.django.Hasher"]):
        assert log_in("ann").status_code == 302
        server.stop()
        assert (log_in("ann").status_code, log_in("nobody").status_code) == (302, 200)
    assert stored("ann").startswith("pbkdf2_sha256$")
    with override_settings(PASSWORD_HASHERS=["parts.CheapHasher"], DMOPRF_DIR=None):
        assert (log_in("ann").status_code, log_in("nobody").status_code) == (302, 200)
