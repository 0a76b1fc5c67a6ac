import asyncio
import hashlib
import json
import pickle
import random

import pytest
from servers import PACKAGE, command

import dmoprf
from dmoprf import linear, verifiable

VECTORS = PACKAGE.parents[1] / "oprf-server/linear/tests/suite/fixtures/verifiable-v1.json"
HEADER = 8
QUERIES = [(b"alice", b"secret"), (b"bob", b"")]
TAGS = [tag for tag, _ in QUERIES]


@pytest.fixture(scope="module")
def batch():
    server = verifiable.Server()
    state, request = verifiable.batch_blind(QUERIES, context=b"login")
    response = server.batch_blind_evaluate(TAGS, request, context=b"login")
    return server, state, request, response, [server.public_key(tag) for tag in TAGS]


def test_a_round_and_a_batch_give_the_plain_prf(batch):
    server, state, _, response, keys = batch
    plain = [linear.Server(server.to_bytes()).evaluate(*query) for query in QUERIES]
    assert verifiable.batch_finalize(state, response, keys) == plain
    state, request = verifiable.blind(*QUERIES[0])
    response = verifiable.Server(server.to_bytes()).blind_evaluate(b"alice", request)
    assert verifiable.finalize(state, response, keys[0]) == plain[0]


@pytest.mark.parametrize("vector", json.loads(VECTORS.read_text()))
def test_the_published_vectors(vector):
    key = verifiable.Server().to_bytes()
    body = key[:HEADER] + bytes.fromhex(vector["seed"])
    server = verifiable.Server(body + hashlib.sha256(body).digest()[: len(key) - len(body)])
    queries = [(bytes.fromhex(it["tag"]), bytes.fromhex(it["input"])) for it in vector["queries"]]
    tags, context = [tag for tag, _ in queries], bytes.fromhex(vector["context"])
    keys = list(map(bytes.fromhex, vector["public_keys"]))
    assert list(map(server.public_key, tags)) == keys
    state, request = verifiable.batch_blind(queries, context=context)
    response = server.batch_blind_evaluate(tags, request, context=context)
    outputs = verifiable.batch_finalize(state, response, keys)
    assert [output.hex() for output in outputs] == vector["outputs"]


def test_any_fault_in_the_response_is_rejected(batch):
    server, state, request, response, keys = batch
    unproved = linear.Server(server.to_bytes()).blind_evaluate(b"t", linear.blind(b"t", b"")[1])
    forged = [response[:-1], response + b"\0", b"", unproved]
    forged.append(verifiable.Server().batch_blind_evaluate(TAGS, request, context=b"login"))
    for at in random.Random(0).sample(range(len(response)), 8):
        forged.append(response[:at] + bytes([response[at] ^ 1]) + response[at + 1 :])
    other_state, _ = verifiable.batch_blind(QUERIES, context=b"login")
    cases = [(state, each, keys) for each in forged]
    for case in *cases, (state, response, keys[::-1]), (other_state, response, keys):
        with pytest.raises(dmoprf.ResponseRejected):
            verifiable.batch_finalize(*case)


def test_the_caller_s_own_mistakes_are_value_errors(batch):
    server, state, request, response, keys = batch
    for refused in (
        lambda: verifiable.finalize(state, response, keys[0]),
        lambda: verifiable.batch_finalize(state, response, [key.hex().encode() for key in keys]),
        lambda: verifiable.batch_finalize(state[:-1], response, keys),
        lambda: linear.finalize(state, response),
        lambda: server.batch_blind_evaluate(TAGS, request),
        lambda: server.batch_blind_evaluate(TAGS[::-1], request, context=b"login"),
        lambda: server.public_key(bytes(65536)),
        lambda: verifiable.batch_blind([]),
        lambda: verifiable.batch_blind(QUERIES * 129),
    ):
        with pytest.raises(ValueError):
            refused()


def test_the_service_s_outputs_are_the_command_s_and_its_key_is_pinned(server):
    client, told = pickle.loads(pickle.dumps(dmoprf.Client(server.client))), []
    inputs = [f"\u00e4{number}" for number in range(17)]
    first = client.evaluate("list", iter(inputs), progress=told.append)
    assert first.assurance == "first_use" and told[-1] == 17 and told == sorted(set(told))
    assert first.public_key.hex() == server.admin("public-key", "--tenant=shop", "--tag=list")
    assert len(set(first.outputs)) == 17 and repr(first.outputs[0]) not in repr(first)
    evaluate = "client", "eval", "--dir", server.client, "--tag=list"
    assert first.outputs[16].hex() == command(*evaluate, input=inputs[16].encode())

    call = dmoprf.AsyncClient(server.client).evaluate
    pinned = asyncio.run(call(b"list", [inputs[3].encode()], progress=told.append))
    assert (pinned.outputs, pinned.assurance, told[-1]) == ([first.outputs[3]], "pinned", 1)
    unverified = client.evaluate("list", inputs[:2], key_id=first.key_id, unverified=True)
    assert (unverified.outputs, unverified.public_key) == (first.outputs[:2], None)
    assert client.evaluate("list", []).outputs == []


def test_another_key_than_the_given_or_the_pinned_one_gives_no_output(server):
    client = dmoprf.Client(server.client)
    with pytest.raises(dmoprf.ResponseRejected):
        client.evaluate("list", ["a"], public_key=bytes(32))
    client.evaluate("list", ["a"])
    [pin] = (server.client / "public-keys").glob("*/*")
    pin.write_text("00" * 32)
    with pytest.raises(dmoprf.ResponseRejected):
        client.evaluate("list", ["a"])


def test_a_pin_that_cannot_be_saved_is_warned_of(server):
    (server.client / "public-keys").symlink_to("nowhere")
    with pytest.warns(RuntimeWarning) as warned:
        assert dmoprf.Client(server.client).evaluate("list", ["a"]).assurance == "unpinned"
    assert warned[0].filename == __file__


def test_bad_arguments_cost_no_evaluation(server):
    client = dmoprf.Client(server.client)
    with server.spending(0):
        with pytest.raises(TypeError, match="list of inputs"):
            client.evaluate("list", "one input")
        with pytest.raises(ValueError, match="index 1"):
            client.evaluate("list", [b"", bytes(65536)])
        for key, unverified in ("00" * 32, False), (bytes(32), True):
            with pytest.raises(ValueError, match="public key"):
                client.evaluate("list", ["a"], public_key=key, unverified=unverified)
