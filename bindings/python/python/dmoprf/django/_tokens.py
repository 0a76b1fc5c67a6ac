"""simplejwt stores its refresh tokens, each with an MD5 of the password field if it revokes them.

A refresh copies that claim into a new token unchecked, so an old hash could return at any time.
No stored token keeps it.
"""

from typing import Any

import jwt
from rest_framework_simplejwt.exceptions import TokenBackendError
from rest_framework_simplejwt.settings import api_settings


def without_claim(token: str) -> str:
    """Sites read a token back to blacklist it. With an empty claim it admits nobody."""
    from rest_framework_simplejwt.state import token_backend

    claim = api_settings.REVOKE_TOKEN_CLAIM
    try:
        # Unverified, since a thief can read an expired token too.
        if jwt.decode(token, options={"verify_signature": False}).get(claim):
            return str(token_backend.encode(token_backend.decode(token) | {claim: ""}))
    except jwt.InvalidTokenError:
        pass
    except TokenBackendError:
        return ""
    return token


def clear_claim(instance: Any, **kwargs: Any) -> None:
    """A receiver of `pre_save`."""
    instance.token = without_claim(instance.token)
