import pytest
from older import older_record
from pwdlib import PasswordHash
from pwdlib.exceptions import UnknownHashError
from pwdlib.hashers.argon2 import Argon2Hasher
from pwdlib.hashers.bcrypt import BcryptHasher
from servers import recording

import dmoprf
from dmoprf.pwdlib import Hasher

PASSWORD = "correct horse"


def hashing(folder):
    return PasswordHash([Hasher(dmoprf.Passwords(folder))])


def test_whatever_is_out_of_date_is_replaced_with_the_login_s_one_evaluation(server, passwords):
    ours, argon2 = hashing(server.client), Argon2Hasher().hash(PASSWORD)
    stale = [argon2, BcryptHasher(4).hash(PASSWORD).encode(), passwords.wrap(argon2)]
    stale += [older_record(server, PASSWORD), ours.hash(PASSWORD)]
    server.admin("rotate")
    for stored in stale:
        with server.spending(2):
            assert ours.verify_and_update("wrong", stored) == (False, None)
            is_valid, record = ours.verify_and_update(PASSWORD, stored)
        assert is_valid and ours.verify_and_update(PASSWORD.encode(), record) == (True, None)


def test_a_worn_record_is_replaced_before_its_cap(serve):
    ours = hashing(serve("--lifetime-cap", "4").client)
    first = record = ours.hash(PASSWORD)
    for _ in range(6):
        record = ours.verify_and_update(PASSWORD, record)[1] or record
    assert record != first and ours.verify(PASSWORD, record)


def test_a_typo_that_bcrypt_did_not_check_does_not_become_the_password(server):
    ours = hashing(server.client)
    _, record = ours.verify_and_update("a" * 72 + "typo", BcryptHasher(4).hash("a" * 72))
    assert ours.verify_and_update("a" * 72 + "meant", record) == (True, None)


def test_a_failed_replacement_keeps_the_login(server):
    with recording(server, down="/v1/pads") as (url, _):
        ours = hashing(server.enrol("proxied", url=url))
        assert ours.verify_and_update(PASSWORD, BcryptHasher(4).hash(PASSWORD)) == (True, None)


def test_a_replacement_goes_only_to_its_own_password(server):
    ours, stored = hashing(server.client), BcryptHasher(4).hash(PASSWORD)
    assert ours.verify(PASSWORD, stored) and ours.current_hasher.check_needs_rehash(stored)
    record = ours.hash("another")
    assert ours.verify("another", record) and not ours.verify(PASSWORD, record)


def test_only_a_mismatch_is_false(serve):
    server = serve("--rate", "1/h")
    ours, stored = hashing(server.client), BcryptHasher(4).hash(PASSWORD)
    record = ours.hash(PASSWORD)
    assert not ours.verify("x" * 70000, record) and not ours.verify("wrong", stored)
    with pytest.raises(dmoprf.Throttled):
        ours.verify(PASSWORD, stored)
    with pytest.raises(dmoprf.BadRecord):
        ours.verify(PASSWORD, record[:-1])
    with pytest.raises(UnknownHashError):
        ours.verify(PASSWORD, b"no hash \xff")
    with pytest.raises(ValueError, match="own salt"):
        ours.hash(PASSWORD, salt=b"0123456789abcdef")
    server.stop()
    with pytest.raises(dmoprf.Unavailable):
        ours.verify(PASSWORD, record)


def test_listed_last_it_lets_a_site_leave(server, passwords):
    leaving = PasswordHash([Argon2Hasher(), Hasher(passwords)])
    _, plain = leaving.verify_and_update(PASSWORD, passwords.hash(PASSWORD))
    assert PasswordHash.recommended().verify(PASSWORD, plain)
