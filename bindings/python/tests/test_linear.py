import pytest

from dmoprf import linear


def test_a_round_gives_the_plain_prf():
    server = linear.Server()
    state, request = linear.blind(b"alice", b"secret", context=b"login")
    output = linear.finalize(state, server.blind_evaluate(b"alice", request, context=b"login"))
    assert output == linear.Server(server.to_bytes()).evaluate(b"alice", b"secret")
    assert len(output) == 32
    assert output not in (server.evaluate(b"bob", b"secret"), server.evaluate(b"alice", b"other"))
    assert output != linear.Server().evaluate(b"alice", b"secret")


def test_what_is_damaged_or_mixed_up_is_refused():
    server = linear.Server()
    state, request = linear.blind(b"alice", b"secret")
    other_state, _ = linear.blind(b"alice", b"secret")
    response = server.blind_evaluate(b"alice", request)
    forged = bytearray(request)
    forged[len(forged) // 2] ^= 1
    for refused in (
        lambda: server.blind_evaluate(b"bob", request),
        lambda: server.blind_evaluate(b"alice", request, context=b"other"),
        lambda: server.blind_evaluate(b"alice", bytes(forged)),
        lambda: server.blind_evaluate(b"alice", request[:-1]),
        lambda: linear.finalize(other_state, response),
        lambda: linear.finalize(state[:-1], response),
        lambda: linear.finalize(state, request),
        lambda: linear.Server(server.to_bytes()[:-1]),
        lambda: linear.Server(b""),
        lambda: linear.blind(b"alice", bytes(65536)),
    ):
        with pytest.raises(ValueError):
            refused()
