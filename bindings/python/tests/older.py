"""Records that the package reads and does not write, such as those of formats 1 and 2."""

import base64
import os
import sys

from argon2 import low_level
from servers import PACKAGE, command

sys.path.append(str(PACKAGE.parents[1] / "oprf-client/fixtures"))
import records_v2


class ActiveKey:
    def __init__(self, server):
        self.folder = server.folder / "server"
        [line] = [line for line in server.admin("keys").splitlines() if " active " in line]
        words = line.split()
        self.id = words[words.index("shop") + 1]

    def evaluate(self, tag: bytes, secret: bytes) -> bytes:
        words = ["--dir", self.folder, "--tenant=shop", "--key-id", self.id, "--tag-hex", tag.hex()]
        return bytes.fromhex(command("server", "eval", "--raw", *words, input=secret))


def older_record(server, password: str, version: int = 2) -> str:
    """With the default costs and the active key, so that only its format is out of date."""
    key, salt = ActiveKey(server), os.urandom(16)
    digest = low_level.hash_secret_raw(password.encode(), salt, 2, 19456, 1, 32, low_level.Type.ID)
    if version == 2:
        inner = records_v2.Inner("new", "A", [19456, 2, 1], salt, digest)
        return records_v2.record(inner, os.urandom(16), [key])
    nonce = os.urandom(32)
    output = key.evaluate(records_v2.labelled("record tag", nonce), records_v2.frame(nonce, digest))
    end = "$".join(base64.b64encode(part).decode().rstrip("=") for part in (nonce, salt, output))
    return f"$dmoprf$v=1$k={key.id},h=argon2id,hv=19,m=19456,t=2,p=1,l=32,n=nfc,r={end}"


def older_pbkdf2(server, salt: str, digest: bytes) -> str:
    """Format 2 around PBKDF2 with SHA-256 and 1,000 rounds."""
    inner = records_v2.Inner("pbkdf2", "G", [1, 1000, 22], salt.encode(), digest)
    return records_v2.record(inner, os.urandom(16), [ActiveKey(server)])


def altered(record: str) -> str:
    """With another check, and a checksum that passes."""
    text = record[:-7] + ("A" if record[-7] != "A" else "B") + record[-6:-4]
    return text + records_v2.encode(records_v2.labelled("record checksum", text.encode())[:3])
