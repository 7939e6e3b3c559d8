import asyncio
import queue
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import grpc
import jwt
import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric import ec
from grpc_health.v1 import health_pb2, health_pb2_grpc

from bedside import (
    AsyncClient,
    Client,
    InvalidInput,
    Overloaded,
    PermissionDenied,
    Tls,
    Unauthenticated,
    Unavailable,
    triage_request,
    v1,
)
from bedside._channel import open_channel
from bedside.errors import ERROR_TRAILER
from bedside.remote import RemoteTransport
from bedside_server.identity.oidc import Oidc
from support.commands import run_json
from support.servers import bedside
from support.services import REALM, Provider, eventually, running_kdc
from support.sites import Site

STREAMS = [
    f"/{v1.SERVICE.full_name}/Stream",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
]
EVERY_RPC = sorted({*(f"/{v1.SERVICE.full_name}/{method.name}" for method in v1.SERVICE.methods), *STREAMS})


def pem_files(folder, name, issued):
    issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
    issued.private_key_pem.write_to_path(folder / f"{name}.key")
    return folder / f"{name}.pem", folder / f"{name}.key"


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("pki"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    cert, key = pem_files(folder, "server", authority.issue_cert("127.0.0.1", "cds.hospital.test"))

    def client(name, by=authority, **options):
        return Tls(
            folder / "ca.pem", *pem_files(folder, name, by.issue_cert(name, common_name=name, **options))
        )

    return SimpleNamespace(ca=folder / "ca.pem", flags=["--tls-cert", cert, "--tls-key", key], client=client)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, pki):
    """A server on TLS that takes API keys and OIDC tokens."""
    site = Site(tmp_path_factory.mktemp("site"))
    with Provider() as provider:
        oidc = ["--oidc-issuer", provider.issuer, "--oidc-audience", "bedside"]
        with site.serving("--require-keys", *pki.flags, *oidc) as server:
            site.run("keys", "allow", "oidc:portal")
            yield SimpleNamespace(
                site=site,
                provider=provider,
                address=server.address,
                tls=Tls(pki.ca),
                client=lambda **options: Client(server.address, tls=Tls(pki.ca), **options),
            )


@pytest.fixture(scope="module")
def kerberised(tmp_path_factory, pki):
    site = Site(tmp_path_factory.mktemp("site"))
    with running_kdc(site.folder) as kdc, pytest.MonkeyPatch.context() as patch:
        for name, value in kdc.env.items():
            patch.setenv(name, value)
        site.run("keys", "allow", f"kerberos:ehr@{REALM}")
        with site.serving("--keytab", kdc.keytab("bedside/localhost"), *pki.flags) as server:
            yield SimpleNamespace(
                site=site,
                kdc=kdc,
                address=server.address,
                tls=Tls(pki.ca),
                client=lambda name="bedside@localhost": Client(
                    server.address, tls=Tls(pki.ca), kerberos=name
                ),
            )


def refusals(address, tls, authorization=None):
    """How each RPC ends: its reason, or its status if it has none."""
    metadata = [("authorization", authorization)] if authorization else None
    endings = set()
    with open_channel(address, tls) as channel:
        for path in EVERY_RPC:
            call = channel.stream_stream(path)(iter([b""]), metadata=metadata, timeout=10)
            with suppress(grpc.RpcError):
                list(call)
            if call.code() is grpc.StatusCode.UNAVAILABLE:
                return {"NO_CONNECTION"}
            detail = dict(call.trailing_metadata()).get(ERROR_TRAILER, b"")
            endings.add(v1.Error.FromString(detail).reason or call.code().name)
    return endings


def test_every_rpc_refuses_keys_that_are_missing_wrong_expired_or_revoked(guarded):
    def with_key(key):
        return refusals(guarded.address, guarded.tls, key and f"Bearer {key}")

    old = guarded.site.run("keys", "create", "old", "--expires", "2020-01-01")
    leaked = guarded.site.run("keys", "create", "leaked")
    assert guarded.client(api_key=leaked).triage("cough").answer_id
    guarded.site.run("keys", "revoke", "leaked")
    assert with_key(None) == {"CREDENTIALS_MISSING"}
    assert with_key(leaked + "x") == with_key("nonsense") == {"CREDENTIALS_WRONG"}
    assert with_key(old) == {"CREDENTIALS_EXPIRED"}
    assert with_key(leaked) == {"CREDENTIALS_REVOKED"}
    states = {row["name"]: row["state"] for row in guarded.site.json("keys", "list")}
    assert (states["old"], states["leaked"]) == ("expired", "revoked")
    assert "choose another" in guarded.site.refusal("keys", "create", "leaked")
    assert not any(leaked.encode() in path.read_bytes() for path in guarded.site.folder.rglob("*.*"))


def test_a_provider_that_is_away_is_not_blamed_on_the_token():
    with Provider() as provider:
        token = provider.token("portal")
    with pytest.raises(Unavailable, match="OpenID provider"):
        Oidc(provider.issuer, "bedside", "sub").verify(token)


@pytest.mark.parametrize("page", [{"/keys": {"keys": []}}, {"/.well-known/openid-configuration": []}])
def test_nor_is_a_provider_that_publishes_no_keys(page):
    with Provider() as provider:
        provider.altered_pages = page
        with pytest.raises(Unavailable, match="OpenID provider"):
            Oidc(provider.issuer, "bedside", "sub").verify(provider.token("portal"))


def test_every_rpc_refuses_tokens_that_are_wrong_expired_or_revoked(guarded):
    def with_token(token):
        return refusals(guarded.address, guarded.tls, f"Bearer {token}")

    token = guarded.provider.token
    claims = jwt.decode(token("portal"), options={"verify_signature": False})
    for bad in (
        token("portal", key=ec.generate_private_key(ec.SECP256R1())),
        token("portal", aud="another-service"),
        token("portal", iss="https://elsewhere.test"),
        jwt.encode(claims, None, "none", {"kid": "one"}),
        jwt.encode(claims, jwt.Key.from_secret("k" * 32, "HS256"), "HS256", {"kid": "one"}),
    ):
        assert with_token(bad) == {"CREDENTIALS_WRONG"}
    assert with_token(token("portal", -1)) == with_token(token("portal", -999)) == {"CREDENTIALS_EXPIRED"}
    assert with_token(token("stranger")) == {"NOT_REGISTERED"}
    guarded.site.run("keys", "allow", "oidc:leaver")
    assert guarded.client(token=token("leaver")).models()
    guarded.site.run("keys", "revoke", "oidc:leaver")
    eventually(lambda: with_token(token("leaver")) == {"CREDENTIALS_REVOKED"})


def test_a_long_name_is_listed_whole(site):
    site.run("keys", "allow", "oidc:" + "q" * 200)
    assert site.run("keys", "list").count("q") == 200


def test_health_needs_no_credentials(guarded):
    with open_channel(guarded.address, guarded.tls) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert reply.status == reply.SERVING


def test_revoking_a_key_ends_its_idle_stream(guarded):
    key, outgoing = guarded.site.run("keys", "create", "streaming"), queue.SimpleQueue()
    outgoing.put(v1.StreamRequest(items=[v1.Item(triage=triage_request("cough"))]).SerializeToString())
    with open_channel(guarded.address, guarded.tls) as channel:
        metadata = [("authorization", f"Bearer {key}")]
        call = channel.stream_stream(STREAMS[0])(iter(outgoing.get, None), metadata=metadata, timeout=10)
        assert v1.StreamResponse.FromString(next(call)).results[0].triage.answer_id
        guarded.site.run("keys", "revoke", "streaming")
        assert call.code() is grpc.StatusCode.UNAUTHENTICATED
    outgoing.put(None)


def test_a_stream_outlives_its_token_only_if_it_can_be_renewed(guarded):
    def slowly():
        yield triage_request("cough")
        time.sleep(2.1)
        yield triage_request("fever")

    renewing = guarded.client(token=lambda: guarded.provider.token("portal", 2))
    assert [result.WhichOneof("outcome") for result in renewing.stream(slowly())] == ["triage", "triage"]
    with pytest.raises(Unauthenticated, match="expired"):
        list(guarded.client(token=guarded.provider.token("portal", 2)).stream(slowly()))


def test_scopes_hold_for_calls_and_for_each_item_of_a_stream(guarded):
    client = guarded.client(api_key=guarded.site.run("keys", "create", "desk", "--scope", "triage"))
    with pytest.raises(PermissionDenied, match="risk"):
        client.risk(v1.Patient())
    with pytest.raises(PermissionDenied, match="feedback"):
        client.feedback(client.triage("cough").answer_id, "accepted")
    results = client.stream([v1.RiskRequest(), triage_request("cough")])
    assert [result.error.reason for result in results] == ["OUT_OF_SCOPE", ""]


def test_a_rate_limit_holds_one_caller_and_no_other(guarded):
    greedy = guarded.client(api_key=guarded.site.run("keys", "create", "greedy", "--rate", 0.01))
    answer = greedy.triage("cough")
    with pytest.raises(Overloaded) as refused:
        greedy.triage("cough")
    assert (refused.value.reason, round(refused.value.retry_after, -2)) == ("RATE_LIMITED", 100)
    other = guarded.client(api_key=guarded.site.run("keys", "create", "other", "--rate", 40))
    assert all(result.triage.answer_id for result in other.stream([triage_request("cough")] * 50))
    with pytest.raises(InvalidInput, match="answer_id"):
        other.feedback(answer.answer_id, "accepted")


def test_the_command_and_the_async_client_speak_keys_and_tokens(guarded, pki, monkeypatch):
    ask = ["triage", "cough", "--server", guarded.address, "--tls-ca", pki.ca]
    [by_token] = run_json(*ask, "--token", guarded.provider.token("portal"))
    monkeypatch.setenv("BEDSIDE_API_KEY", guarded.site.run("keys", "create", "shell"))
    [by_key] = run_json(*ask)
    replicas, tls = f"{guarded.address},{guarded.address}", Tls(pki.ca, server_name="cds.hospital.test")
    awaited = asyncio.run(AsyncClient(replicas, tls=tls).triage("cough"))
    callers = {row["id"]: row["caller"] for row in guarded.site.json("audit")}
    ids = (by_token["answer_id"], by_key["answer_id"], awaited.answer_id)
    assert [callers[each] for each in ids] == ["oidc:portal", "shell", "shell"]


def test_the_client_keeps_secrets_from_plain_text_and_from_unknown_servers(guarded, pki):
    with pytest.raises(InvalidInput, match="without TLS"):
        Client("cds.hospital.test:50051", tls=False, api_key="bsk_secret")
    with pytest.raises(Unavailable):
        Client(guarded.address, tls=Tls(pki.ca, server_name="other.test"), api_key="bsk_secret").models()


def test_mutual_tls(site, pki):
    tls = pki.client("ehr")
    site.run("keys", "allow", "cert:ehr")
    with site.serving(*pki.flags, "--client-ca", pki.ca) as server:
        files = ["--tls-ca", tls.ca, "--tls-cert", tls.cert, "--tls-key", tls.key]
        run_json("triage", "cough", "--server", server.address, *files)
        assert [row["caller"] for row in site.json("audit", "--kind", "triage")] == ["cert:ehr"]
        lapsed = pki.client("lapsed", not_after=datetime.now(UTC) - timedelta(days=1))
        for bad in (False, Tls(pki.ca), pki.client("forged", by=trustme.CA()), lapsed):
            assert refusals(server.address, bad) == {"NO_CONNECTION"}
        assert refusals(server.address, pki.client("stranger")) == {"NOT_REGISTERED"}
        site.run("keys", "revoke", "cert:ehr")
        eventually(lambda: refusals(server.address, tls) == {"CREDENTIALS_REVOKED"})


def test_kerberos_signs_in_and_the_trail_names_the_principal(kerberised, pki):
    kerberised.kdc.kinit("ehr")
    [result] = kerberised.client().stream([triage_request("cough")])
    [row] = kerberised.site.json("audit", "--answer", result.triage.answer_id)
    assert row["caller"] == f"kerberos:ehr@{REALM}"
    flags = ["--server", kerberised.address, "--tls-ca", pki.ca, "--kerberos", "bedside@localhost"]
    assert bedside("triage", "cough", *flags).returncode == 0


def test_kerberos_refuses_strangers_replays_and_tickets_for_other_services(kerberised):
    kerberised.kdc.kinit("stranger")
    with pytest.raises(PermissionDenied):
        kerberised.client().models()
    kerberised.kdc.kinit("ehr")
    kerberised.kdc.keytab("printer/localhost")
    with pytest.raises(Unauthenticated, match="Kerberos ticket"):
        kerberised.client("printer@localhost").models()
    seen, sign_in = [], RemoteTransport._sign_in
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            RemoteTransport, "_sign_in", lambda self, ticket: seen.append(ticket) or sign_in(self, ticket)
        )
        assert kerberised.client().models()
    for authorization in (seen[0][0][1], "Negotiate AAAA", "Negotiate !", "Negotiate", "Bearer bss_forged"):
        assert refusals(kerberised.address, kerberised.tls, authorization) == {"CREDENTIALS_WRONG"}


def test_kerberos_sends_nothing_to_a_server_that_cannot_prove_itself(kerberised, monkeypatch):
    kerberised.kdc.kinit("ehr")
    replayed = []
    sign_in = RemoteTransport._sign_in

    def first_reply(self, ticket):
        replayed.append(sign_in(self, ticket))
        return replayed[0]

    monkeypatch.setattr(RemoteTransport, "_sign_in", first_reply)
    assert kerberised.client().models()
    before = kerberised.site.json("audit")
    with pytest.raises(Unauthenticated, match="did not prove"):
        kerberised.client().triage("cough")
    assert kerberised.site.json("audit") == before


def test_a_kerberos_session_ends_with_its_ticket_or_its_caller(kerberised):
    def session():
        return kerberised.client()._transport._metadata()[0][1]

    def ends(authorization, reason):
        eventually(lambda: refusals(kerberised.address, kerberised.tls, authorization) == {reason})

    kerberised.kdc.kinit("ehr", "2s")
    ends(session(), "CREDENTIALS_EXPIRED")
    with pytest.raises(Unauthenticated, match="kinit"):
        session()
    kerberised.site.run("keys", "allow", f"kerberos:leaver@{REALM}")
    kerberised.kdc.kinit("leaver")
    held = session()
    kerberised.site.run("keys", "revoke", f"kerberos:leaver@{REALM}")
    ends(held, "CREDENTIALS_REVOKED")
