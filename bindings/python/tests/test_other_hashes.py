import asyncio
import hashlib
import pickle
import threading
from unittest import mock

import pytest

import dmoprf

PASSWORD = "p\u00e4ss word"
SECRET = bytes(32)


def blake(password, salt):
    return hashlib.blake2s(password, key=b"pepper", salt=salt.encode()).digest()


DIGEST = blake(PASSWORD.encode(), "sa$lt")
HASH = dmoprf.custom_hash("sa$lt", DIGEST)


def test_a_custom_hash_wraps_verifies_upgrades_and_unwraps(server, passwords):
    ours = pickle.loads(pickle.dumps(dmoprf.Passwords(server.client, custom_digest=blake)))
    record = passwords.wrap(HASH)
    with server.spending(2):
        with pytest.raises(dmoprf.WrongPassword):
            ours.verify("wrong", record)
        replacement = ours.verify(PASSWORD, record).replacement
    assert passwords.verify(PASSWORD, replacement).replacement is None
    for client, stored in (passwords, record), (ours, HASH):
        with pytest.raises(dmoprf.BadRecord):
            client.verify(PASSWORD, stored)
    unwrapped = passwords.unwrap(record, grant=server.grant("unwrap")).hash
    assert dmoprf.custom_parts(unwrapped) == ("sa$lt", DIGEST)
    assert dmoprf.custom_parts(record) is None


def test_the_function_runs_for_custom_records_alone_and_off_the_loop(server, passwords):
    def noting(password, salt):
        threads.append(threading.current_thread())
        return blake(password, salt)

    async def main():
        ours = dmoprf.AsyncPasswords(server.client, custom_digest=noting)
        replacement = (await ours.verify(PASSWORD, record)).replacement
        await ours.verify(PASSWORD, replacement)
        for like in record, None:
            with pytest.raises(dmoprf.WrongPassword):
                await ours.verify_unknown(PASSWORD, "nobody", SECRET, like=like)

    record, threads = passwords.wrap(HASH), []
    asyncio.run(main())
    assert len(threads) == 2 and threading.current_thread() not in threads


@pytest.mark.parametrize(
    ("result", "error"),
    [(DIGEST[:-1], ValueError), (DIGEST.hex(), TypeError), (KeyError, KeyError)],
)
def test_a_faulty_function_is_no_wrong_password(server, passwords, result, error):
    ours = dmoprf.Passwords(server.client, custom_digest=mock.Mock(side_effect=[result]))
    with server.spending(0), pytest.raises(error):
        ours.verify(PASSWORD, passwords.wrap(HASH))


def test_what_no_record_could_hold_is_refused():
    for setting, digest in ("s" * 200, DIGEST), ("salt\n", DIGEST), ("salt", b"short"):
        with pytest.raises(dmoprf.BadRecord):
            dmoprf.custom_hash(setting, digest)


def test_a_bare_digest_takes_its_format_s_name(server, passwords):
    bare = hashlib.md5(PASSWORD.encode()).hexdigest()
    with pytest.raises(dmoprf.BadRecord, match="md5"):
        passwords.wrap(bare)
    assert passwords.verify(PASSWORD, dmoprf.Passwords(server.client, format="md5").wrap(bare))
    with pytest.raises(ValueError, match="md5"):
        dmoprf.Passwords(server.client, format="no such format")
