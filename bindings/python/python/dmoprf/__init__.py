"""Password records that cannot be guessed at without a darkmatter-oprf server."""

from . import linear as linear
from ._passwords import AsyncPasswords as AsyncPasswords
from ._passwords import Passwords as Passwords
from ._passwords import enrol as enrol
from ._values import MAX_BATCH as MAX_BATCH
from ._values import Costs as Costs
from ._values import Rewrapped as Rewrapped
from ._values import Unwrapped as Unwrapped
from ._values import Verified as Verified
from .exceptions import *
