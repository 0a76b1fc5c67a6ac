import asyncio
import pickle
import re
import resource
import signal
import time
from importlib.resources import files

import argon2
import bcrypt
import pytest
from older import altered, older_record
from servers import command

import dmoprf

CHEAP = dmoprf.Costs(memory_kib=8, passes=1)
SECRET = bytes(range(32))


def bcrypt_of(password):
    return bcrypt.hashpw(password, bcrypt.gensalt(4)).decode()


def test_only_the_right_password_matches(passwords):
    record = passwords.hash("caf\u00e9")
    for same in "caf\u00e9", "cafe\u0301", "caf\u00e9".encode():
        assert passwords.verify(same, record) == dmoprf.Verified(None, None)
    for other in "cafe", "", "caf\u00e9\0", b"caf\xe9":
        with pytest.raises(dmoprf.WrongPassword):
            passwords.verify(other, record)


def test_lone_surrogates_are_passwords_of_their_own(passwords):
    record = passwords.hash("\udcc3\udca9")
    assert passwords.verify("\udcc3\udca9", record)
    for other in "\u00e9", "\ufffd\ufffd", "??", "\udcc3\ud800":
        with pytest.raises(dmoprf.WrongPassword):
            passwords.verify(other, record)


def test_records_cross_to_the_command_and_back(server, passwords):
    password, folder = "p\u00e4ssword", ["--dir", server.client]
    record = passwords.hash(password)
    command("password", "verify", *folder, record, input=password.encode())
    command("password", "verify", *folder, record, input=b"wrong", status=1)
    assert passwords.verify(password, command("password", "hash", *folder, input=password.encode()))


def test_bad_input_is_refused_before_any_evaluation(server, passwords):
    record = passwords.hash("x" * 65535)
    with server.spending(0):
        for bad in "", record[:-1], record + "x", "\ud800", bcrypt_of(b"pw")[:-1], "x" * 70000:
            with pytest.raises(dmoprf.BadRecord):
                passwords.verify("pw", bad)
            with pytest.raises(dmoprf.BadRecord):
                passwords.needs_rehash(bad)
        with pytest.raises(dmoprf.PasswordTooLong):
            passwords.verify("x" * 70000, record)
        with pytest.raises(dmoprf.PasswordEmpty):
            passwords.hash("")
        with pytest.raises(TypeError, match="str or bytes, not int"):
            passwords.hash(1234)
        with pytest.raises(TypeError):
            passwords.verify("pw", None)
        with pytest.raises(ValueError, match="32 random bytes"):
            passwords.verify_unknown("pw", "ann", b"short")
        with pytest.raises(dmoprf.BadRecord, match="index 1"):
            passwords.wrap([bcrypt_of(b"pw"), "hunter2"])
        with pytest.raises(dmoprf.BadRecord, match="index 1.*so long"):
            passwords.wrap([bcrypt_of(b"pw"), argon2.PasswordHasher(1, 8, 1, 200).hash("pw")])
        with pytest.raises(ValueError, match="at most 256"):
            passwords.wrap([bcrypt_of(b"pw")] * (dmoprf.MAX_BATCH + 1))
        assert passwords.wrap([]) == passwords.rewrap([]) == passwords.unwrap([]) == []


def test_bad_options_and_folders_are_named(server, tmp_path):
    with pytest.raises(dmoprf.BadSetup, match="holds no client.*dmoprf client init"):
        dmoprf.Passwords(tmp_path)
    with pytest.raises(ValueError, match="Argon2 costs"):
        dmoprf.Passwords(server.client, costs=dmoprf.Costs(memory_kib=1, passes=1))
    with pytest.raises(ValueError, match="layers must be 1 to 8"):
        dmoprf.Passwords(server.client, min_layers=9)
    for timeout in 0, -1, float("nan"), float("inf"):
        with pytest.raises(ValueError, match="timeout"):
            dmoprf.Passwords(server.client, timeout=timeout)
    with pytest.raises(dmoprf.BadSetup, match="invitation"):
        dmoprf.enrol(tmp_path, server.url, "mistyped")
    invitation = server.admin("invite", "--tenant", "shop")
    dmoprf.enrol(tmp_path / "first", server.url, invitation)
    with pytest.raises(dmoprf.Refused, match="invitation"):
        dmoprf.enrol(tmp_path / "second", server.url, invitation)


def test_known_and_unknown_users_are_throttled_alike(serve):
    passwords = dmoprf.Passwords(serve("--rate", "3/h").client, costs=CHEAP)
    record = passwords.hash("pw")
    for attempt in (
        lambda: passwords.verify("wrong", record),
        lambda: passwords.verify_unknown("wrong", "nobody", SECRET),
    ):
        for _ in range(3):
            with pytest.raises(dmoprf.WrongPassword):
                attempt()
        with pytest.raises(dmoprf.Throttled) as refusal:
            attempt()
        assert 60 < refusal.value.retry_after <= 2 * 3600
    assert pickle.loads(pickle.dumps(refusal.value)).retry_after == refusal.value.retry_after
    with pytest.raises(dmoprf.Throttled):
        passwords.verify_unknown("wrong", "nobody", SECRET, like=record)
    for name, like in ("bob", record), ("cy", bcrypt_of(b"wrong")), ("x" * 70000, "junk"):
        with pytest.raises(dmoprf.WrongPassword):
            passwords.verify_unknown("wrong", name, SECRET, like=like)


def test_right_passwords_do_not_use_up_the_default_rate(server):
    passwords = dmoprf.Passwords(server.client, costs=CHEAP)
    record = passwords.hash("pw")
    with server.spending(35):
        sent = [passwords.verify("pw", record).sent_receipt for _ in range(35)]
    assert (sent[0], sent[-1]) == (False, True)


def test_failures_of_the_service_are_not_wrong_passwords(server, passwords):
    record = passwords.hash("pw")
    with pytest.raises(dmoprf.UnknownKey):
        dmoprf.Passwords(server.enrol("blog", tenant="blog")).verify("pw", record)
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(dmoprf.Unavailable):
        dmoprf.Passwords(server.client, timeout=0.2).verify("pw", record)
    server.stop()
    with pytest.raises(dmoprf.Unavailable):
        passwords.verify("pw", record)
    for kind in dmoprf.BadRecord, dmoprf.Throttled, dmoprf.UnknownKey, dmoprf.Unavailable:
        assert issubclass(kind, dmoprf.Error) and not issubclass(kind, dmoprf.WrongPassword)


def test_hashes_are_wrapped_and_then_replaced(passwords):
    hashes = [bcrypt_of(b"pw"), argon2.PasswordHasher(1, 8, 1).hash("pw")]
    for record in [*passwords.wrap(iter(hashes)), passwords.wrap(hashes[0])]:
        with pytest.raises(dmoprf.WrongPassword):
            passwords.verify("wrong", record)
        assert (
            passwords.verify("pw", passwords.verify("pw", record).replacement).replacement is None
        )

    cut = passwords.verify(b"pw\0rest", passwords.wrap(hashes[0], cut_at_nul=True))
    assert cut.replacement is None and isinstance(cut.replacement_error, dmoprf.PasswordCut)
    unwrapped = passwords.verify(b"pw\0rest", hashes[0], cut_at_nul=True)
    assert isinstance(unwrapped.replacement_error, dmoprf.PasswordCut)
    assert passwords.verify(b"pw\0rest", unwrapped.replacement, cut_at_nul=True).replacement is None


def test_one_call_migrates_a_user_and_logs_them_in_again(server, passwords):
    old = bcrypt_of(b"pw")
    record = passwords.verify("pw", old).replacement
    assert passwords.verify("pw", record) == dmoprf.Verified(None, None)
    for stored in old, record:
        with server.spending(1), pytest.raises(dmoprf.WrongPassword):
            passwords.verify("wrong", stored)

    strict = pickle.loads(pickle.dumps(dmoprf.Passwords(server.client, records_only=True)))
    assert strict.verify("pw", record)
    with pytest.raises(dmoprf.BadRecord, match="wrap it"):
        strict.verify("pw", old)

    server.stop()
    assert passwords.needs_rehash(old) and not passwords.needs_rehash(record)
    assert dmoprf.AsyncPasswords(server.client, costs=CHEAP).needs_rehash(record)


@pytest.mark.parametrize("version", [1, 2])
def test_a_login_replaces_an_older_format(server, passwords, version):
    record = older_record(server, "pw", version)
    assert passwords.needs_rehash(record)
    assert passwords.unwrap(record) == dmoprf.Unwrapped(None, "older_format")
    with server.spending(1):
        assert passwords.verify("pw", record).replacement.startswith("$dmoprf$v=3$")


def test_records_outlive_their_keys_and_give_their_hashes_back(server, passwords):
    hashes = [bcrypt_of(b"pw"), argon2.PasswordHasher(1, 8, 1).hash("pw")]
    with server.spending(0):
        first = records = [*passwords.wrap(hashes), passwords.hash("pw")]
        for key in 1, 2:
            server.admin("rotate")
            done = passwords.rewrap(records, grant=server.grant("rewrap"))
            assert {(each.outcome, each.needs_old_key) for each in done} == {("moved", False)}
            records = [each.record for each in done]
            server.destroy(key)
    assert list(map(len, records)) == list(map(len, first))
    assert all(record.startswith("$dmoprf$v=3$") for record in records)
    assert all(passwords.verify("pw", record) for record in records)

    grant = server.grant("unwrap")
    *same, new = [each.hash for each in passwords.unwrap(records, grant=grant)]
    assert same == hashes and argon2.PasswordHasher().verify(new, "pw")
    assert passwords.unwrap(records[2][1:], grant=grant).hash == f"argon2{new}"


def test_a_missing_or_wrong_grant_is_refused_with_advice_and_not_quoted(server, passwords):
    record = passwords.hash("pw")
    server.enrol("blog", tenant="blog")
    stale = {right: server.grant(right) for right in ("rewrap", "unwrap")}
    server.admin("rotate")
    for right, other in ("rewrap", "unwrap"), ("unwrap", "rewrap"):
        cut = server.grant(right)[:-1]
        for grant in None, "", cut, stale[right], server.grant(other), server.grant(right, "blog"):
            with pytest.raises(dmoprf.BadGrant, match="dmoprf server grant") as refusal:
                getattr(passwords, right)(record, grant=grant)
            assert not re.search("[0-9a-f]{32}", repr(refusal.value))
    assert passwords.rewrap(record, grant=server.grant("rewrap")).outcome == "moved"
    with pytest.raises(dmoprf.BadGrant):
        passwords.rewrap(record)


def test_a_record_that_cannot_move_fails_alone(server, passwords):
    retired = passwords.hash("pw")
    server.admin("rotate")
    good, exposed = passwords.hash("pw"), altered(passwords.hash("pw"))
    older = older_record(server, "pw")
    server.admin("rotate")
    server.admin("retire", "1", "--force")
    records = [retired, exposed, older, good]

    done = passwords.rewrap(records, grant=server.grant("rewrap"))
    assert [each.outcome for each in done] == ["key_retired", "may_be_exposed", "layered", "moved"]
    assert [each.needs_old_key for each in done] == [True, True, True, False]
    assert [each.record for each in done[:2]] == records[:2]
    *failed, last = passwords.unwrap(records, grant=server.grant("unwrap"))
    outcomes = "key_retired", "may_be_exposed", "older_format"
    assert failed == [dmoprf.Unwrapped(None, outcome) for outcome in outcomes]
    assert repr(last) == "Unwrapped(outcome='unwrapped')"


def test_rewrap_adds_the_active_key_until_an_older_record_is_full(server):
    passwords = dmoprf.Passwords(server.client, costs=CHEAP)
    record = older_record(server, "pw")
    assert passwords.rewrap(record) == dmoprf.Rewrapped(record, "already_there")
    for layers in range(2, 9):
        server.admin("rotate")
        [done] = passwords.rewrap([record])
        assert done.outcome == "layered" and done.record.count("$k=") == layers
        record = done.record
    assert passwords.rewrap(record) == dmoprf.Rewrapped(record, "already_there", needs_old_key=True)
    server.admin("rotate")
    assert passwords.rewrap(record) == dmoprf.Rewrapped(record, "full", needs_old_key=True)
    assert passwords.verify("pw", record).replacement.count("$k=") == 1
    with server.spending(3), pytest.raises(dmoprf.WrongPassword):
        dmoprf.Passwords(server.client, min_layers=3).verify_unknown("pw", "nobody", SECRET)


def test_a_failure_is_held_for_a_hash_that_the_folder_has_wrapped(server, passwords):
    passwords.wrap(bcrypt_of(b"pw").replace("$04$", "$14$"))
    start = time.monotonic()
    with pytest.raises(dmoprf.WrongPassword):
        dmoprf.Passwords(server.client).verify_unknown("pw", "nobody", SECRET)
    assert time.monotonic() - start > 0.7


def test_plain_http_beyond_loopback_needs_leave(server, tmp_path):
    invitation = server.admin("invite", "--tenant", "shop")
    # This is no loopback address, but Unix connects it to one.
    url = f"http://0.0.0.0:{server.port}"
    with pytest.raises(dmoprf.BadSetup, match="allow_http"):
        dmoprf.enrol(tmp_path / "far", url, invitation)
    dmoprf.enrol(tmp_path / "far", url, invitation, allow_http=True)
    assert dmoprf.Passwords(tmp_path / "far", costs=CHEAP).hash("pw")


def test_after_three_time_outs_a_call_fails_at_once_with_a_time_to_wait(server):
    passwords = dmoprf.Passwords(server.client, timeout=0.5)
    server.stop()
    server.keeper.listen()
    waits = []
    for _ in range(4):
        with pytest.raises(dmoprf.Unavailable) as caught:
            passwords.hash("pw")
        waits.append(pickle.loads(pickle.dumps(caught.value)).retry_after)
    assert waits[:3] == [None] * 3 and 0 < waits[3] <= 1.5


def test_reprs_and_pickles_hold_no_secret(server, passwords):
    record = passwords.wrap(bcrypt_of(b"pw"))
    verified = passwords.verify("pw", record)
    assert repr(verified) == "Verified(replacement=..., replacement_error=None)"
    assert (
        repr(passwords.rewrap(record)) == "Rewrapped(outcome='already_there', needs_old_key=False)"
    )
    assert repr(passwords) == f"Passwords({str(server.client)!r})"
    key = re.search(r'"signing_key": "(\w+)"', (server.client / "client.json").read_text())[1]
    pickled = pickle.dumps(passwords)
    assert key.encode() not in pickled and bytes.fromhex(key) not in pickled
    assert pickle.loads(pickled).verify("pw", record)


def test_the_package_is_typed():
    assert files("dmoprf").joinpath("py.typed").is_file()
    assert files("dmoprf").joinpath("_native.pyi").is_file()


def test_asyncio_does_the_same(server):
    passwords = dmoprf.AsyncPasswords(server.client, costs=CHEAP)

    async def main():
        record = await passwords.hash("pw")
        assert await passwords.verify("pw", record) == dmoprf.Verified(None, None)
        for attempt in passwords.verify("no", record), passwords.verify_unknown("no", "x", SECRET):
            with pytest.raises(dmoprf.WrongPassword):
                await attempt
        assert (await passwords.verify("pw", bcrypt_of(b"pw"))).replacement
        wrapped = await passwords.wrap(old := bcrypt_of(b"pw"))
        server.admin("rotate")
        moved = await passwords.rewrap(wrapped, grant=server.grant("rewrap"))
        server.destroy(1)
        assert (await passwords.unwrap(moved.record, grant=server.grant("unwrap"))).hash == old
        return moved.record

    record = asyncio.run(main())
    assert asyncio.run(passwords.verify("pw", record)).replacement


def test_the_loop_runs_on_and_a_cancelled_call_leaves_the_client_usable(server):
    passwords = dmoprf.AsyncPasswords(server.client, costs=CHEAP)

    async def main():
        server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(passwords.verify_unknown("pw", "ann", SECRET), 0.2)
        server.process.send_signal(signal.SIGCONT)
        return await passwords.verify("pw", await passwords.hash("pw"))

    with server.spending(1):
        assert asyncio.run(main())


def test_a_burst_stays_within_the_limit_on_open_files(server):
    passwords = dmoprf.AsyncPasswords(server.client)

    async def burst():
        return await asyncio.gather(*(passwords.wrap([]) for _ in range(2000)))

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert asyncio.run(burst()) == [[]] * 2000
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
