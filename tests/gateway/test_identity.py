import json
import select
import socket
import ssl
import time
import uuid
from contextlib import closing
from dataclasses import replace

import jwt
import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from bedside import InvalidInput, Unauthenticated
from bedside_server.gateway.hooks.tokens import EhrTokens
from bedside_server.settings import Settings
from bedside_server.store.database import Database
from support.gateway import PATIENT_VIEW, hook_request, serving_http, verdict
from support.servers import bedside
from support.services import Provider, eventually, running_postgres
from support.sites import Site

PUBLIC_URL = "https://cds.hospital.test"
ISSUER = "https://ehr.hospital.test"
EHR_KEY = rsa.generate_private_key(65537, 2048)
COMPLAINT = {"text": "itchy rash"}


def signed(path=PATIENT_VIEW, key=EHR_KEY, algorithm="RS384", header=None, **changes):
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": PUBLIC_URL + path, "iat": now, "exp": now + 300, "jti": str(uuid.uuid4())}
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    return jwt.encode(
        claims, key and jwt.Key.load(key, algorithm), algorithm, {"kid": "one"} | (header or {})
    )


def trusting(authority, client=None):
    context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    if client:
        client.configure_cert(context)
    return context


def tls_flags(folder, authority):
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return ["--tls-cert", folder / "server.pem", "--tls-key", folder / "server.pem"]


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, provider):
    """As behind a hospital's proxy: TLS, keys, OIDC, and two EHRs."""
    site, authority = Site(tmp_path_factory.mktemp("site")), trustme.CA()
    keys = site.folder / "ehr.json"
    public_key = jwt.algorithms.RSAAlgorithm.to_jwk(EHR_KEY.public_key(), as_dict=True)
    keys.write_text(json.dumps({"keys": [public_key | {"kid": "one"}]}))
    for name in (f"ehr:{ISSUER}", "ehr:second", "oidc:portal"):
        site.run("keys", "allow", name)
    flags = [
        *tls_flags(site.folder, authority),
        *("--require-keys", "--oidc-issuer", provider.issuer, "--oidc-audience", "bedside"),
        *("--http-url", PUBLIC_URL, "--card-thresholds", "default=0"),
        *("--ehr-keys", f"{ISSUER}={keys},second={provider.issuer}/keys,unregistered={keys}"),
    ]
    with serving_http(site, *flags, tls=trusting(authority)) as gateway:
        yield gateway


def test_every_route_with_data_needs_credentials_and_the_page_is_off(guarded):
    key = guarded.site.run("keys", "create", "reader")
    calls = [
        (path, next(iter(m)).upper())
        for path, m in guarded.call("/openapi.json", token=key).json["paths"].items()
    ]
    calls += [
        ("/openapi.json", "GET"),
        ("/cds-services", "GET"),
        (PATIENT_VIEW, "POST"),
        (f"{PATIENT_VIEW}/feedback", "POST"),
    ]
    assert {guarded.call(path, method=method).refusal for path, method in calls} == {
        (401, "CREDENTIALS_MISSING")
    }
    for token in ("bsk_wrong", "é"):
        assert {guarded.call(path, method=method, token=token).status for path, method in calls} == {401}
    assert guarded.call("/").status == guarded.call("/self-triage", COMPLAINT).status == 404


def test_keys_keep_their_scope_rate_and_revocation(guarded):
    key = guarded.site.run("keys", "create", "kiosk", "--scope", "triage", "--rate", 0.01)
    assert guarded.call("/v1/risk", {}, token=key).refusal == (403, "OUT_OF_SCOPE")
    assert guarded.call("/v1/triage", COMPLAINT, token=key).status == 200
    again = guarded.call("/v1/triage", COMPLAINT, token=key)
    assert again.refusal == (429, "RATE_LIMITED")
    assert int(again.headers["Retry-After"]) > 0
    assert len(guarded.site.json("audit", "--caller", "kiosk")) == 1
    guarded.site.run("keys", "revoke", "kiosk")
    eventually(lambda: guarded.call("/v1/models", token=key).status == 401)


def test_oidc_tokens_name_the_caller(guarded, provider):
    assert guarded.call("/v1/triage", COMPLAINT, token=provider.token("portal")).status == 200
    assert guarded.call("/v1/triage", COMPLAINT, token=provider.token("other")).refusal == (
        403,
        "NOT_REGISTERED",
    )


def test_an_ehrs_token_is_good_once_and_for_one_endpoint(guarded):
    token = signed("/cds-services")
    assert guarded.call(PATIENT_VIEW, hook_request(), token=token).status == 401
    assert guarded.call("/v1/models", token=token).status == 401
    assert guarded.call("/cds-services", token=token).status == 200
    assert guarded.call("/cds-services", token=token).refusal == (401, "CREDENTIALS_REPLAYED")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"exp": 1_600_000_000}, "CREDENTIALS_EXPIRED"),
        ({"exp": 9_000_000_000}, "CREDENTIALS_WRONG"),
        ({"exp": None}, "CREDENTIALS_WRONG"),
        ({"jti": None}, "CREDENTIALS_WRONG"),
        ({"aud": None}, "CREDENTIALS_WRONG"),
        ({"iss": "https://other.test"}, "CREDENTIALS_WRONG"),
        ({"iss": "unregistered"}, "NOT_REGISTERED"),
        ({"header": {"kid": "two"}}, "CREDENTIALS_WRONG"),
        ({"key": rsa.generate_private_key(65537, 2048)}, "CREDENTIALS_WRONG"),
        ({"key": ec.generate_private_key(ec.SECP384R1()), "algorithm": "ES384"}, "CREDENTIALS_WRONG"),
        ({"key": "x" * 64, "algorithm": "HS256"}, "CREDENTIALS_WRONG"),
        ({"key": None, "algorithm": "none"}, "CREDENTIALS_WRONG"),
    ],
)
def test_other_tokens_are_refused(guarded, changes, reason):
    assert guarded.call(PATIENT_VIEW, hook_request(), token=signed(**changes)).refusal[1] == reason


def test_no_address_in_a_request_is_called(guarded):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        paged = {"resourceType": "Bundle", "link": [{"relation": "next", "url": url}]}
        request = hook_request(Observation=paged) | {
            "fhirServer": url,
            "fhirAuthorization": {"access_token": "t"},
        }
        statuses = [
            guarded.call(PATIENT_VIEW, body, token=signed(header={"jku": url, "kid": kid})).status
            for body, kid in ((request, "one"), (request | {"prefetch": {}}, "one"), (request, "two"))
        ]
        assert statuses == [200, 412, 401]
        assert select.select([listener], [], [], 0)[0] == []


def test_a_starter_raises_no_card_in_public_until_it_is_activated(guarded, provider):
    def cards():
        return guarded.call(PATIENT_VIEW, hook_request(), token=signed()).json["cards"]

    assert cards() == []
    assert guarded.site.json("audit", "--kind", "card")[-1]["outcome"] == "NOT_ACTIVATED"
    guarded.site.run("models", "activate", "comorbidity-starter")
    path, feedback = f"{PATIENT_VIEW}/feedback", {"feedback": [verdict(eventually(cards)[0])]}
    other_ehr = signed(path, provider.key, "ES256", iss="second")
    assert guarded.call(path, feedback, token=other_ehr).json["error"]["field"] == "feedback[0].card"
    assert guarded.call(path, feedback, token=signed(path)).status == 200


def test_mutual_tls_beside_a_public_page(tmp_path):
    site, authority = Site(tmp_path), trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site.run("keys", "allow", "cert:ward")
    flags = [*tls_flags(tmp_path, authority), "--client-ca", tmp_path / "ca.pem"]
    with serving_http(site, *flags, "--patient-page", "--page-limit", 2, tls=trusting(authority)) as visitor:
        ward = replace(visitor, tls=trusting(authority, authority.issue_cert("ward", common_name="ward")))
        stranger = replace(
            visitor, tls=trusting(authority, trustme.CA().issue_cert("ward", common_name="ward"))
        )
        assert ward.call("/v1/triage", COMPLAINT).status == ward.call("/cds-services").status == 200
        with pytest.raises((ssl.SSLError, ConnectionError)):
            stranger.call("/v1/triage", COMPLAINT)
        assert visitor.call("/v1/triage", COMPLAINT).refusal == (401, "CREDENTIALS_MISSING")
        assert visitor.call("/").status == 200
        assert visitor.call("/self-triage", COMPLAINT | {"subject": {"patient_id": "1"}}).status == 400
        assert [visitor.call("/self-triage", COMPLAINT).status for _ in range(3)] == [200, 200, 429]
    callers = [row["caller"] for row in site.json("audit", "--kind", "triage")]
    assert callers == ["cert:ward", "page:visitor", "page:visitor"]


def test_a_public_gateway_without_identity_does_not_start():
    result = bedside("serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--http-url", PUBLIC_URL)
    assert result.returncode == 1
    assert "need identity" in result.stderr.splitlines()[-1]


def test_what_counts_as_public():
    assert Settings(http="0.0.0.0:8443").http_is_public
    assert not Settings(http="[::1]:8443", http_url="https://localhost:8443").http_is_public


def test_a_file_that_holds_no_public_keys_is_refused_at_start(tmp_path):
    private = jwt.algorithms.RSAAlgorithm.to_jwk(EHR_KEY, as_dict=True)
    for content in ("-----BEGIN", "[]", "{}", json.dumps({"keys": [private]})):
        (tmp_path / "keys").write_text(content)
        with pytest.raises(InvalidInput, match="--ehr-keys"):
            EhrTokens({ISSUER: str(tmp_path / "keys")}, None)


def test_replicas_share_what_tokens_were_used(tmp_path, provider):
    token = "Bearer " + signed("", provider.key, "ES256")
    with running_postgres() as postgres:
        settings = Settings(**Site(tmp_path, postgres.new_database()).settings)
        with closing(Database(settings)) as database:
            one, other = (EhrTokens({ISSUER: f"{provider.issuer}/keys"}, database) for _ in range(2))
            assert one.verify(token, PUBLIC_URL).name == f"ehr:{ISSUER}"
            with pytest.raises(Unauthenticated, match="used before"):
                other.verify(token, PUBLIC_URL)
