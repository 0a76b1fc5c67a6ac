"""Password records that cannot be guessed at without a darkmatter-oprf server."""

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
