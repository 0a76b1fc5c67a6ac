from unittest import mock

import pytest
from allauth.idp.oidc.models import Client as ProviderClient
from django.contrib.auth.hashers import Argon2PasswordHasher, check_password, make_password
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import override_settings
from older import altered, older_record
from parts import (
    LEAVING,
    PASSWORD,
    CheapHasher,
    add_user,
    column_of,
    log_in,
    rewrap,
    stock_hash,
    stored,
    unwrap,
    wrap,
)

import dmoprf
from dmoprf.django._tasks import Wrap

JOBS = {"rewrap": rewrap, "unwrap": unwrap}


def add_users(count):
    for number in range(count):
        add_user(f"user{number}", stock_hash())


def table():
    return dict(User.objects.values_list("username", "password"))


def records():
    return User.objects.filter(password__startswith="dmoprf$").count()


def add_older_users(server, count):
    for number in range(count):
        add_user(f"older{number}", older_record(server, PASSWORD)[1:])


def before_each_request(action, call="wrap"):
    real = getattr(dmoprf.Passwords, call)

    def request(*arguments, **options):
        action()
        return real(*arguments, **options)

    return mock.patch.object(dmoprf.Passwords, call, request)


def test_what_cannot_be_wrapped_is_counted_and_kept(server):
    add_users(3)
    add_user("current")
    add_user("sso", make_password(None))
    add_user("md5", stock_hash("md5"))
    long = add_user("long", CheapHasher().encode(PASSWORD, "s" * 60))
    add_user("unlisted", "sha1$no$hasher")
    add_user("cut", "pbkdf2_sha256$1000$salt")
    add_user("damaged", make_password(PASSWORD)[:-1])
    before = table()
    with server.spending(0):
        assert "4 to wrap" in wrap("--dry-run", status=2)
    assert table() == before

    with server.spending(0):
        out = wrap("--batch=2", status=2)
    for line in (
        "0 of 10 users",
        "4 wrapped",
        "1 already hardened",
        "1 without a password",
        f"let a login replace it (pk {long.pk})",
        "1 left: the record would not fit",
        "1 left: no hasher in PASSWORD_HASHERS",
        "1 left: pbkdf2_sha256: ",
        "1 left: a bad record",
        "4 of 10 users are left",
    ):
        assert line in out
    assert {name for name in before if before[name] != stored(name)} == {
        "user0",
        "user1",
        "user2",
        "md5",
    }
    with server.spending(0):
        assert "5 already hardened" in wrap(status=2)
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
    with server.spending(0):
        with before_each_request(mock.Mock(side_effect=[None, KeyboardInterrupt])):
            assert "2 wrapped" in wrap("--batch=2", status=130)
        assert records() == 2
        assert "3 wrapped" in wrap()
    add_user("late", stock_hash())
    server.stop()
    assert "run it again" in wrap(status=4)
    assert records() == 5


@pytest.mark.parametrize("right", ["rewrap", "unwrap"])
def test_a_granted_job_spares_a_changed_password_and_goes_on_after_ctrl_c(server, right):
    add_users(4)
    wrap()
    server.admin("rotate")
    reset, grant = make_password("new"), server.grant(right)
    actions = [lambda: User.objects.filter(username="user0").update(password=reset)]
    actions += [lambda: None] * 2 + [mock.Mock(side_effect=KeyboardInterrupt)]
    with override_settings(PASSWORD_HASHERS=LEAVING):
        with before_each_request(lambda: actions.pop(0)(), right):
            JOBS[right]("--batch=1", grant=grant, status=130)
        assert f"2 {right}ped" in JOBS[right](grant=grant)
        server.destroy(1)
        assert check_password("new", stored("user0"))
        assert all(check_password(PASSWORD, stored(f"user{number}")) for number in (1, 2, 3))


def test_a_row_that_keeps_changing_counts_as_needing_the_old_key(server):
    add_user("ann")
    stale = [make_password(PASSWORD) for _ in range(2)]
    server.admin("rotate")
    with before_each_request(lambda: User.objects.update(password=stale.pop()), "rewrap"):
        out = rewrap(grant=server.grant("rewrap"), status=2)
    assert "1 left: it keeps changing" in out and "1 of these still need an old key" in out


def test_wrapping_spends_no_rate(site):
    site("--client-rate", "1/h")
    add_users(3)
    assert "3 wrapped" in wrap() and log_in("user0").status_code == 302


def test_layers_wait_out_a_rate_that_is_less_than_a_batch(site):
    server = site("--client-rate", "3/s")
    add_older_users(server, 8)
    server.admin("rotate")
    with before_each_request(requests := mock.Mock(), "rewrap"):
        assert "8 rewrapped with a layer" in rewrap()
    assert requests.call_count > 4


def test_it_sleeps_for_as_long_as_the_server_says(site):
    server = site("--client-rate", "2/h")
    add_older_users(server, 3)
    server.admin("rotate")
    with mock.patch("time.sleep", side_effect=KeyboardInterrupt) as sleep:
        out = rewrap("--batch=2", status=130)
    assert "Waiting" in out and sleep.call_args.args[0] > 60 and "2 rewrapped" in out


@pytest.mark.parametrize("salt", ["s" * 12, "s" * 22])
def test_older_salts_and_later_rounds_fit_the_column(server, salt):
    add_user("argon2", Argon2PasswordHasher().encode(PASSWORD, salt))
    for rounds in 36_000, 1_500_000, 16_000_000:
        add_user(str(rounds), f"pbkdf2_sha256${rounds}${salt}${'A' * 43}=")
    with override_settings(PASSWORD_HASHERS=LEAVING):
        assert "4 wrapped" in wrap()
    assert max(map(len, table().values())) <= 128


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


def test_a_dry_run_of_a_granted_job_gives_the_tally_without_a_grant(server):
    add_user("retired")
    server.admin("rotate")
    add_users(2)
    wrap()
    add_older_users(server, 1)
    add_user("foreign", dmoprf.Passwords(server.enrol("blog", tenant="blog")).hash(PASSWORD)[1:])
    server.admin("rotate")
    server.admin("retire", "1", "--force")
    add_user("current")
    before, both = table(), ["1 left: the record's key is retired", "1 left: under a key"]
    with server.spending(0):
        out = rewrap("--dry-run", status=2)
        lines = "2 to rewrap\n", "1 to rewrap with a layer", "1 already under", "4 of these still"
        assert [line for line in (*lines, *both) if line not in out] == []
        with override_settings(PASSWORD_HASHERS=LEAVING[::-1]):
            out = unwrap("--dry-run", status=2)
        lines = "3 to unwrap", "1 left: the record has an older format"
        assert [line for line in (*lines, *both) if line not in out] == []
    assert table() == before


def test_a_column_that_is_widened_in_the_database_counts(server):
    user = add_user("ann", CheapHasher().encode(PASSWORD, "s" * 60))
    assert "widen" in wrap(status=2)
    with column_of(255):
        assert "1 wrapped" in wrap()
        user.refresh_from_db()
        user.full_clean()  # As the admin's form does.
        assert len(user.password) > 128 and log_in("ann").status_code == 302


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--model=User", "APP.MODEL"),
        ("--model=auth.Nobody", "APP.MODEL"),
        ("--model=auth.Group", "which has: name"),
        ("--field=is_staff", "which has: password, username"),
    ],
)
def test_a_wrong_model_or_field_is_named(server, option, advice):
    assert advice in wrap(option, status=2)


def test_hashes_in_another_table_are_pointed_out_and_wrapped(server):
    client = ProviderClient.objects.create(secret=stock_hash())
    with mock.patch.object(Wrap, "field_names", "secret"):
        assert "--model allauth_idp_oidc.Client --field secret" in wrap(status=2)
    assert "1 wrapped" in wrap("--model=allauth_idp_oidc.Client", "--field=secret")
    client.refresh_from_db()
    assert client.secret.startswith("dmoprf$") and client.check_secret(PASSWORD)


def test_rewrap_stops_with_advice_until_it_has_a_grant(server, tmp_path):
    before = add_user("ann").password
    assert "1 already under the active key" in rewrap()
    server.admin("rotate")
    grant = server.grant("rewrap")
    for wrong in None, grant[:-1], server.grant("unwrap"):
        out = rewrap(grant=wrong, status=2)
        assert "dmoprf server grant" in out and "--grant FILE" in out
    out = rewrap("--grant", grant, status=2)
    assert "takes a file" in out and grant[-64:] not in out
    assert "goes with" in wrap(grant=grant, status=2)
    assert stored("ann") == before

    (tmp_path / "grant").write_text(grant)
    out = rewrap("--grant", tmp_path / "grant")
    assert "1 rewrapped" in out and "old key" not in out


def test_older_records_gain_what_fits_the_column_and_are_tallied(server):
    add_older_users(server, 2)
    add_user("new")
    server.admin("rotate")
    out = rewrap(grant=server.grant("rewrap"))
    assert "2 rewrapped with a layer" in out and "2 of these still need an old key" in out
    out = rewrap()
    assert "3 already under the active key" in out and "2 of these still need" in out
    layered = stored("older0")
    assert layered.count("$k=") == 2 and len(layered) <= 128

    server.admin("rotate")
    out = rewrap(grant=server.grant("rewrap"), status=2)
    assert "2 left: the record would not fit" in out and "2 of these still need" in out
    assert stored("older0") == layered
    assert log_in("older0").status_code == 302 and stored("older0").count("$k=") == 1

    with column_of(255):
        assert "1 of these still need" in rewrap()
        assert stored("older1").count("$k=") == 3 and log_in("older1").status_code == 302


@pytest.mark.parametrize("right", ["rewrap", "unwrap"])
def test_a_record_that_cannot_be_changed_is_left_and_the_rest_are_done(server, right):
    add_user("retired")
    server.admin("rotate")
    add_user("good")
    add_user("exposed", altered("$" + make_password(PASSWORD))[1:])
    add_older_users(server, 1)
    add_user("plain", stock_hash())
    add_user("foreign", dmoprf.Passwords(server.enrol("blog", tenant="blog")).hash(PASSWORD)[1:])
    server.admin("rotate")
    server.admin("retire", "1", "--force")
    before = table()
    with override_settings(PASSWORD_HASHERS=LEAVING):
        out = JOBS[right](grant=server.grant(right), status=2)
    lines = [f"1 {right}ped\n", "key is retired", "may be exposed", "1 left: under a key"]
    changed = {name for name in before if before[name] != stored(name)}
    if right == "rewrap":
        lines += ["1 left: not wrapped", "3 of these still need an old key"]
        assert changed == {"good", "older0"}
    else:
        lines += ["1 already a plain hash", "1 left: the record has an older format"]
        assert changed == {"good"}
    assert [line for line in lines if line not in out] == []


def test_unwrap_stores_no_hash_that_the_site_could_not_check(server):
    before, grant = add_user("ann").password, server.grant("unwrap")
    assert "last in PASSWORD_HASHERS" in unwrap(grant=grant, status=2)
    for hasher, reason in (
        ("parts.CheapHasher", "argon2: PASSWORD_HASHERS has no hasher"),
        ("parts.PepperedArgon2Hasher", "not the stock one"),
        ("parts.UninstalledArgon2Hasher", "its hasher does not work"),
    ):
        with override_settings(PASSWORD_HASHERS=[hasher, "dmoprf.django.Hasher"]):
            assert reason in unwrap(grant=grant, status=2)
    add_user("bob", stock_hash("md5"))
    wrap()
    with override_settings(PASSWORD_HASHERS=LEAVING):
        assert "md5: PASSWORD_HASHERS has no hasher" in unwrap(grant=grant, status=2)
        User.objects.filter(username="bob").delete()
        assert "--tenant shop unwrap" in unwrap(status=2)
    assert stored("ann") == before


def test_a_hasher_with_its_own_verify_is_left_alone(server):
    before = add_user("ann", stock_hash()).password
    hashers = ["dmoprf.django.Hasher", "parts.LenientHasher"]
    with override_settings(PASSWORD_HASHERS=hashers), pytest.raises(CommandError):
        call_command("dmoprf_wrap", verbosity=0)
    assert stored("ann") == before
