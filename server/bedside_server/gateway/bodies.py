"""Reading a request's JSON, within limits."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from aiohttp import web

from bedside.errors import InvalidInput
from bedside.limits import MAX_MESSAGE_BYTES

type Json = dict[str, Any]

FHIR_JSON = "application/fhir+json"
MAX_DEPTH = 64
MAX_UPLOAD_SECONDS = 30
INLINE_BYTES = 2**13
"""A larger body is parsed in a thread, so that short calls are served meanwhile."""


async def read_body[T](request: web.Request, parse: Callable[[Json], T], limit: int = MAX_MESSAGE_BYTES) -> T:
    # Another site's page cannot send these types without asking first, and it is not allowed.
    if request.content_type not in ("application/json", FHIR_JSON):
        raise _refusal("Content-Type", "must be application/json", "NOT_JSON")
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise _refusal("Content-Encoding", "is not read; send the JSON uncompressed", "NOT_JSON")
    data = await _receive(request, limit)
    if len(data) <= INLINE_BYTES:
        return parse(_decode(data))
    return await asyncio.to_thread(lambda: parse(_decode(data)))


def field_name(key: str) -> str:
    """Errors are logged, so a caller's key is repeated only if it looks like a field's name."""
    return key if re.fullmatch(r"[A-Za-z_][A-Za-z_-]{0,31}", key) else "(a key)"


async def _receive(request: web.Request, limit: int) -> bytearray:
    data = bytearray()
    try:
        async with asyncio.timeout(MAX_UPLOAD_SECONDS):
            while max(len(data), request.content_length or 0) <= limit:
                if not (chunk := await request.content.readany()):
                    return data
                data += chunk
    except TimeoutError:
        raise _refusal(
            "body", f"did not arrive within {MAX_UPLOAD_SECONDS} seconds", "BODY_TOO_SLOW"
        ) from None
    except web.RequestPayloadError, ConnectionError:
        raise InvalidInput.at("body", "was cut short; send it again") from None
    raise _refusal("body", f"is over {limit:,} bytes; send less", "BODY_TOO_LARGE")


def _decode(data: bytearray) -> Json:
    too_deep = InvalidInput.at("body", f"is nested over {MAX_DEPTH} deep; flatten it")
    try:
        document = json.loads(data.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput.at("body", f"is not valid JSON at {place}") from None
    except UnicodeDecodeError:
        raise InvalidInput.at("body", "is not UTF-8; send it as UTF-8") from None
    except ValueError:
        raise InvalidInput.at("body", "holds a number with too many digits") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(document, dict):
        raise InvalidInput.at("body", "must be a JSON object")
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if type(node) is dict else node))
        if not (level := [child for child in children if type(child) in (dict, list)]):
            return document
    raise too_deep


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    if len(members := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidInput.at(field_name(key), "comes twice in one object; send it once")
    return members


def _refusal(field: str, problem: str, reason: str) -> InvalidInput:
    return InvalidInput(f"{field}: {problem}", reason=reason, field=field)
