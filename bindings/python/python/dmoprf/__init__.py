"""Password records that cannot be guessed at without a darkmatter-oprf server.

A password is `bytes`, or a `str`, which is taken as UTF-8. A lone surrogate gets its own three
bytes (`surrogatepass`), and such a string is not normalised. Our copy of a password is wiped, but
Python's cannot be.

Threads, forks and signals:

- Calls run on the package's own threads, without the GIL, at about Rust's speed. Any threads and
  event loops may share one object, which runs one inner hash for each core at a time.
- A forked child never uses or frees its parent's threads, connections, locks or random generators.
  It opens the folder again at its first call, so it must be able to read it. Python 3.12 and later
  warn of a fork after a call.
- A pickled `Passwords` holds only its folder's path and its options.
- Ctrl-C and asyncio's cancellation return at once, and hang up. A request that was sent may be
  charged, and an inner hash that has begun ends in the background. Neither delays the interpreter's
  exit.
- A folder of the `tfhe` suite works without the tfhe crate, and proves on one thread. With it, do
  not fork while another thread makes the process's first such call.
"""

from . import linear as linear
from . import verifiable as verifiable
from ._client import AsyncClient as AsyncClient
from ._client import Client as Client
from ._custom import custom_hash as custom_hash
from ._custom import custom_parts as custom_parts
from ._passwords import AsyncPasswords as AsyncPasswords
from ._passwords import Passwords as Passwords
from ._passwords import enrol as enrol
from ._values import MAX_BATCH as MAX_BATCH
from ._values import Costs as Costs
from ._values import Evaluated as Evaluated
from ._values import Rewrapped as Rewrapped
from ._values import Unwrapped as Unwrapped
from ._values import Verified as Verified
from .exceptions import *
