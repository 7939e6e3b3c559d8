"""Each setting of a server, declared once. options.py makes flags of them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, FilePath, field_validator, model_validator

from bedside.addresses import DEFAULT_ADDRESS, is_loopback, is_loopback_host, split_address
from bedside.errors import InvalidInput, NotReady
from bedside_runtime.engines import EngineName
from bedside_runtime.folders import DEFAULT_DATA_DIR

_Origin = Annotated[str, Field(pattern=r"^https?://[^/\s*]+$")]
_Outcome = Annotated[str, Field(pattern=r"^[^@]+(@[0-9]{1,6})?$")]


def _setting(metavar: str, summary: str, default: Any = None, **checks: Any) -> Any:
    return Field(default, title=metavar, description=summary, **checks)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    listen: str = _setting("HOST:PORT", "Where to serve gRPC. Port 0 picks a free one.", DEFAULT_ADDRESS)
    models: Path | None = _setting("DIR", "A bundle, or a folder of bundles, in place of the starters.")
    demo: bool = _setting("", "Also load models fitted to synthetic patients.", False)

    tls_cert: FilePath | None = _setting("FILE", "The server's certificate chain, as PEM.")
    tls_key: FilePath | None = _setting("FILE", "Its private key, as PEM.")
    client_ca: FilePath | None = _setting("FILE", "Require client certificates from this authority.")
    require_keys: bool = _setting("", "Identify callers by the API keys of `bedside keys`.", False)
    oidc_issuer: str | None = _setting("URL", "Identify callers by tokens from this OpenID provider.")
    oidc_audience: str | None = _setting("TEXT", "The audience that those tokens must name.")
    oidc_claim: str = _setting("NAME", "The claim that names the caller.", "sub")
    keytab: FilePath | None = _setting("FILE", "Identify callers by Kerberos, with this keytab.")

    http: str | None = _setting("HOST:PORT", "Also serve JSON, CDS Hooks and the patient page over HTTP.")
    http_url: str | None = _setting(
        "URL",
        "That gateway's address as its callers write it.",
        pattern=r"^https?://[\w.:\[\]-]+(/[^?#\s]*)?$",
    )
    http_origins: tuple[_Origin, ...] = _setting("URL,...", "Web origins whose pages may call it.", ())
    ehr_keys: dict[str, str] = _setting(
        "ISSUER=KEYS,...", "Each EHR's JWK Set, as a file or an https URL.", {}
    )
    prefetch: tuple[str, ...] = _setting("TYPE,...", "The FHIR resources that CDS Hooks asks for.", ())
    card_thresholds: dict[_Outcome, Annotated[float, Field(ge=0, le=1)]] = _setting(
        "OUTCOME=RISK,...", "The risk that raises a card, such as heart_failure=0.1,default=0.2.", {}
    )
    shadow: bool = _setting("", "Audit CDS Hooks answers, but show no card.", False)
    patient_page: bool = _setting("", "Offer the self-triage page to anyone who can reach --http.", False)
    page_limit: int = _setting("N", "Complaints a minute from one address on that page.", 20, ge=1)
    emergency_number: str | None = _setting(
        "NUMBER", "What that page says to dial.", pattern=r"^\+?[0-9 -]{2,20}$"
    )

    database: str | None = _setting("URL", "postgresql://... Without it, SQLite in the data folder.")
    data_dir: Path = _setting("DIR", "The data folder.", DEFAULT_DATA_DIR)
    audit_key_file: FilePath | None = _setting("FILE", "The secret behind pseudonyms, shared by replicas.")

    engine: EngineName = _setting("NAME", "What runs the models: cpu, tensorrt or cuda.", "cpu")
    workers: int | None = _setting("N", "Inference threads. By default, one for each core.", ge=1, le=1024)
    max_wait: float = _setting("SECONDS", "Refuse requests that would queue for longer.", 1.0, gt=0)
    rate_limit: float | None = _setting("N", "Questions a second for a caller with no rate of its own.", gt=0)
    metrics: str | None = _setting("HOST:PORT", "Serve /metrics, /live and /ready over HTTP.")
    log_level: Literal["debug", "info", "warning", "error"] = _setting(
        "LEVEL", "debug (a line for each answer), info, warning or error.", "info"
    )

    @property
    def identifies_by_token(self) -> bool:
        return bool(self.require_keys or self.oidc_issuer or self.keytab)

    @property
    def identifies_callers(self) -> bool:
        return self.identifies_by_token or bool(self.client_ca or self.ehr_keys)

    @property
    def http_is_public(self) -> bool:
        """The gateway is reached from beyond loopback, directly or through a proxy."""
        proxied = self.http_url and not is_loopback_host(urlsplit(self.http_url).hostname or "")
        return bool(proxied or (self.http and not is_loopback(self.http)))

    def check_exposure(self, address: str) -> None:
        """Call this for every address that takes questions."""
        if not is_loopback(address) and not (self.tls_cert and self.identifies_callers):
            raise NotReady(
                "beyond loopback the server needs TLS (--tls-cert, --tls-key) and caller identity "
                "(--require-keys, --client-ca, --oidc-issuer or --keytab); add them, or listen on 127.0.0.1"
            )

    @field_validator("http_origins", "prefetch", mode="before")
    @classmethod
    def _as_list(cls, given: object) -> object:
        return [part.strip() for part in given.split(",")] if isinstance(given, str) else given

    @field_validator("ehr_keys", "card_thresholds", mode="before")
    @classmethod
    def _as_table(cls, given: object) -> object:
        return as_table(given) if isinstance(given, str) else given

    @field_validator("engine", "log_level", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return given.lower() if isinstance(given, str) else given

    @field_validator("listen", "metrics", "http")
    @classmethod
    def _is_address(cls, address: str) -> str:
        split_address(address)
        return address

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for given, needed in (
            ("tls_cert", "tls_key"),
            ("tls_key", "tls_cert"),
            ("client_ca", "tls_cert"),
            ("oidc_issuer", "oidc_audience"),
            ("oidc_audience", "oidc_issuer"),
            ("ehr_keys", "http_url"),
            ("http_url", "http"),
            ("patient_page", "http"),
        ):
            if getattr(self, given) and not getattr(self, needed):
                raise InvalidInput(f"{flag_of(given)} needs {flag_of(needed)}; give both")
        return self


def as_table(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise ValueError("write it as name=value, with commas between several")
    return {name.strip(): value.strip() for name, _, value in pairs}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
