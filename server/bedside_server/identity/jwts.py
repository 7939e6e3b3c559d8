"""JWTs that others sign, and the keys that check them. No address in a token is ever followed."""

import json
import logging
from collections.abc import Callable, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import jwt

from bedside.addresses import is_loopback_host
from bedside.errors import Unauthenticated, Unavailable
from bedside_server.identity.proof import expired, wrong

log = logging.getLogger(__name__)

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
TIMEOUT_SECONDS = 3
CLOCK_SKEW_SECONDS = 30
UNREADABLE_KEYS = (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, HTTPException, OSError, ValueError)

type Keys = Callable[[str], jwt.PyJWK]
"""Finds a signer's key by its id."""


def verified_claims(
    token: str, keys_of: Callable[[Any], Keys], signer: str, audience: str, required: Sequence[str]
) -> dict[str, Any]:
    """`keys_of` gives the keys of the token's `iss`, or refuses it. `signer` is its name in errors."""
    try:
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        header = unverified["header"]
        key = _key(keys_of(unverified["payload"].get("iss")), header.get("kid", ""), signer)
        if (algorithm := header.get("alg")) not in ALGORITHMS:
            raise jwt.InvalidAlgorithmError
        claims = jwt.decode(
            token,
            jwt.Key.load(key, algorithm),
            ALGORITHMS,
            audience=audience,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", *required]},
        )
        return claims | {"exp": float(claims["exp"])}
    except jwt.ExpiredSignatureError:
        raise expired() from None
    except jwt.InvalidAudienceError:
        raise Unauthenticated(f"the token's aud must be {audience}") from None
    except (jwt.PyJWTError, TypeError, OverflowError) as error:
        raise wrong(f"the bearer token ({type(error).__name__})") from None


def is_protected(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback_host(parts.hostname or ""))


def keys_at(url: str) -> Keys:
    return jwt.PyJWKClient(url, timeout=TIMEOUT_SECONDS, cooldown_duration=5).get_signing_key


def read_keys(path: Path) -> jwt.PyJWKSet:
    published = json.loads(path.read_bytes())
    try:
        keys = jwt.PyJWKSet.from_dict(published)
    except AttributeError, TypeError:
        raise ValueError("not a JWK Set") from None
    if any("d" in key for key in published["keys"]):
        raise ValueError("a private key")
    return keys


def _key(keys: Keys, key_id: str, signer: str) -> Any:
    """The bare key, since a JWK without "alg" would allow RS256 alone."""
    try:
        return keys(key_id).key
    except KeyError:
        raise wrong("the token's kid") from None
    except UNREADABLE_KEYS as error:
        log.error("the keys of %s cannot be read", signer, extra={"cause": type(error).__name__})
        raise Unavailable(
            f"the server cannot read the keys of {signer}; try again", reason="PROVIDER_UNAVAILABLE"
        ) from None
