from io import StringIO
from unittest import mock

import pytest
from django.contrib.auth.hashers import check_password, make_password
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client, override_settings
from parts import PASSWORD, CheapHasher, add_user, log_in, stock_hash, stored

import dmoprf


def wrap(*args, status=0):
    """Returns all that it printed."""
    out, ended = StringIO(), 0
    try:
        call_command("dmoprf_wrap", *args, stdout=out, stderr=out)
    except CommandError as error:
        ended = error.returncode
        out.write(str(error))
    assert ended == status, out.getvalue()
    return out.getvalue()


def add_users(count):
    for number in range(count):
        add_user(f"user{number}", stock_hash())


def table():
    return dict(User.objects.values_list("username", "password"))


def records():
    return User.objects.filter(password__startswith="dmoprf$").count()


def before_each_request(action):
    real = dmoprf.Passwords.wrap

    def wrap(self, hashes):
        action()
        return real(self, hashes)

    return mock.patch.object(dmoprf.Passwords, "wrap", wrap)


def test_what_cannot_be_wrapped_is_counted_and_kept(server):
    add_users(3)
    add_user("current")
    add_user("sso", make_password(None))
    md5 = add_user("md5", stock_hash("md5"))
    add_user("long", CheapHasher().encode(PASSWORD, "s" * 60))
    add_user("unlisted", "sha1$no$hasher")
    add_user("cut", "pbkdf2_sha256$1000$salt")
    add_user("damaged", make_password(PASSWORD)[:-1])
    before = table()
    with server.spending(0):
        assert "3 to wrap" in wrap("--dry-run", status=2)
    assert table() == before

    with server.spending(3):
        out = wrap("--batch=2", status=2)
    for line in (
        "0 of 10 users",
        "3 wrapped",
        "1 already hardened",
        "1 without a password",
        f"1 left: md5: this format cannot be wrapped; a login replaces it (pk {md5.pk})",
        "1 left: the record would not fit",
        "1 left: no hasher in PASSWORD_HASHERS",
        "1 left: pbkdf2_sha256: ",
        "1 left: a bad record",
        "5 of 10 users are left",
    ):
        assert line in out
    assert [name for name in before if before[name] != stored(name)] == ["user0", "user1", "user2"]
    with server.spending(0):
        assert "4 already hardened" in wrap(status=2)
    assert all(log_in(name).status_code == 302 for name in ("user0", "md5", "long"))


@override_settings(PASSWORD_HASHERS=["dmoprf.django.Hasher", "parts.PepperedHasher"])
def test_a_peppered_hasher_under_a_stock_name_is_left(server):
    add_users(1)
    assert "not the stock one" in wrap(status=2)
    assert log_in("user0").status_code == 302 and records() == 1


def test_a_password_that_changed_meanwhile_stays(server):
    add_users(3)
    changes = {"user0": make_password("new"), "user1": make_password("new", hasher="pbkdf2_sha256")}
    record = changes["user0"]

    def change():
        while changes:
            name, password = changes.popitem()
            User.objects.filter(username=name).update(password=password)

    with before_each_request(change):
        out = wrap()
    assert "2 wrapped" in out and "1 already hardened" in out
    assert stored("user0") == record and records() == 3
    assert check_password("new", stored("user1"))


def test_it_goes_on_after_ctrl_c_and_stops_cleanly_in_an_outage(server):
    add_users(5)
    with server.spending(5):
        with before_each_request(mock.Mock(side_effect=[None, KeyboardInterrupt])):
            assert "2 wrapped" in wrap("--batch=2", status=130)
        assert records() == 2
        assert "3 wrapped" in wrap()
    add_user("late", stock_hash())
    server.stop()
    assert "run it again" in wrap(status=4)
    assert records() == 5


def test_it_waits_out_a_rate_that_is_less_than_a_batch(site):
    site("--client-rate", "3/s")
    add_users(8)
    with before_each_request(requests := mock.Mock()):
        out = wrap()
    assert "8 wrapped" in out and records() == 8
    assert requests.call_count > 4


def test_it_sleeps_for_as_long_as_the_server_says(site):
    site("--client-rate", "2/h")
    add_users(3)
    with mock.patch("time.sleep", side_effect=KeyboardInterrupt) as sleep:
        out = wrap("--batch=2", status=130)
    assert "Waiting" in out and sleep.call_args.args[0] > 60 and records() == 2


def test_it_refuses_to_make_records_that_the_site_could_not_check(server):
    add_users(1)
    assert "same server and tenant" in wrap("--dir", server.enrol("blog", tenant="blog"), status=2)
    assert "holds no client" in wrap("--dir", server.folder, status=2)
    assert "1 to 256" in wrap("--batch=0", status=2)
    with override_settings(PASSWORD_HASHERS=["parts.CheapHasher"]):
        assert "PASSWORD_HASHERS" in wrap(status=2)
    assert records() == 0
    wrap("--dir", server.enrol("bulk"))
    assert records() == 1 and log_in("user0").status_code == 302


def test_it_keeps_to_the_database_that_is_named(server):
    add_users(1)
    User.objects.using("other").create(username="ann", password=stock_hash())
    assert "1 wrapped" in wrap("--database=other")
    assert User.objects.using("other").get().password.startswith("dmoprf$") and records() == 0


def test_it_ends_open_sessions(server):
    client = Client()
    client.force_login(add_user("ann", stock_hash()))
    assert client.get("/").status_code == 200
    wrap()
    assert client.get("/").status_code == 302


def test_rewrap_adds_what_fits_the_column_and_loses_nothing(server):
    add_users(1)
    add_user("new")
    wrap()
    assert "2 already under the active key" in wrap("--rewrap")
    server.admin("rotate")
    assert "2 rewrapped" in wrap("--rewrap")
    layered = table()
    assert all(each.count("$k=") == 2 and len(each) <= 128 for each in layered.values())

    server.admin("rotate")
    assert "2 left: the record would not fit" in wrap("--rewrap", status=2)
    assert table() == layered
    assert log_in("user0").status_code == 302 and stored("user0").count("$k=") == 1

    add_user("unwrapped", stock_hash())
    add_user("foreign", dmoprf.Passwords(server.enrol("blog", tenant="blog")).hash(PASSWORD)[1:])
    with mock.patch.object(User._meta.get_field("password"), "max_length", 255):
        out = wrap("--rewrap", status=2)
    assert all(
        line in out for line in ("1 rewrapped", "1 left: not wrapped", "1 left: under a key")
    )
    assert stored("new").count("$k=") == 3 and log_in("new").status_code == 302


def test_a_hasher_with_its_own_verify_is_left_alone(server):
    before = add_user("ann", stock_hash()).password
    hashers = ["dmoprf.django.Hasher", "parts.LenientHasher"]
    with override_settings(PASSWORD_HASHERS=hashers), pytest.raises(CommandError):
        call_command("dmoprf_wrap", verbosity=0)
    assert stored("ann") == before
