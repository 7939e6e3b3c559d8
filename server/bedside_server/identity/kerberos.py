"""Kerberos with mutual authentication. A ticket buys a short session that every replica accepts."""

import base64
import time
from pathlib import Path

import gssapi
import jwt

from bedside import v1
from bedside.errors import NotReady
from bedside_server.identity.proof import Proof, expired, wrong

SESSION_PREFIX = "bss_"
SESSION_SECONDS = 600
"""Or until the ticket ends, if that is sooner."""


class Kerberos:
    def __init__(self, keytab: Path, session_key: bytes) -> None:
        self._session_key = jwt.Key.from_secret(session_key, "HS256")
        try:
            self._credentials = gssapi.Credentials(usage="accept", store={"keytab": str(keytab)})
        except gssapi.raw.misc.GSSError:
            raise NotReady(f"{keytab}: not a keytab with a key in it; export one from your KDC") from None

    def accept(self, token: str) -> Proof:
        context = gssapi.SecurityContext(creds=self._credentials, usage="accept")
        try:
            reply = context.step(base64.b64decode(token, validate=True))
            if not (context.complete and reply):
                raise wrong("a Kerberos token without mutual authentication")
            name = f"kerberos:{context.initiator_name}"
            lifetime = min(SESSION_SECONDS, context.lifetime)
            expires = int(time.time()) + lifetime
            session = SESSION_PREFIX + jwt.encode({"sub": name, "exp": expires}, self._session_key, "HS256")
            sealed = context.encrypt(session.encode())
        except gssapi.raw.misc.GSSError, gssapi.exceptions.GeneralError, ValueError:
            raise wrong("the Kerberos ticket") from None
        sign_in = v1.SignInResponse(server_token=reply, sealed_session=sealed, lifetime_seconds=lifetime)
        return Proof(name, expires, sign_in)

    def issued(self, token: str) -> bool:
        return token.startswith(SESSION_PREFIX)

    def resume(self, session: str) -> Proof:
        try:
            claims = jwt.decode(session.removeprefix(SESSION_PREFIX), self._session_key, ["HS256"])
        except jwt.ExpiredSignatureError:
            raise expired() from None
        except jwt.PyJWTError:
            raise wrong("the Kerberos session") from None
        return Proof(claims["sub"], claims["exp"])
