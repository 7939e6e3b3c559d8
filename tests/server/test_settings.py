import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from bedside import NotReady
from bedside_server.options import with_settings
from bedside_server.settings import Settings
from support.commands import refusal
from support.services import free_port, need_kerberos_extra


def read(*arguments):
    seen = []
    command = click.command()(with_settings()(lambda settings: seen.append(settings)))
    CliRunner().invoke(command, [str(argument) for argument in arguments], catch_exceptions=False)
    return seen[0]


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    config = tmp_path / "bedside.toml"
    lines = [
        "Workers = 1",
        'log_level = "INFO"',
        "max-wait = 1",
        "rate_limit = 1",
        "require_keys = true",
        'models = "ours"',
        "demo = true",
    ]
    config.write_text("\r\n".join(lines), encoding="utf-8-sig")
    for name, value in {"MAX_WAIT": "2", "RATE_LIMIT": "2", "DEMO": "false"}.items():
        monkeypatch.setenv(f"BEDSIDE_{name}", value)
    settings = read("--config", config, "--rate-limit", 3)
    assert (settings.workers, settings.max_wait, settings.rate_limit) == (1, 2, 3)
    assert (settings.require_keys, settings.demo, settings.models) == (True, False, tmp_path / "ours")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("require_key = true", "'require_key' is not a setting"),
        ("listen = ", "not valid TOML"),
        ("max_wait = 1\nMax-Wait = 2", "set twice"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("#" * (2**20 + 1), "1 MiB", id="large"),
        ("workers = 0", "--workers"),
        ('metrics = "9090"', "HOST:PORT"),
        ('tls_cert = "absent.pem"', "--tls-cert"),
        ('tls_cert = "bedside.toml"', "--tls-cert needs --tls-key"),
        ('tls_cert = "bedside.toml"\ntls_key = "bedside.toml"', "must be PEM"),
        ('keytab = "bedside.toml"', "not a keytab"),
        ('oidc_issuer = "http://login.hospital.test"\noidc_audience = "bedside"', "https"),
        ('database = "mysql://user:hunter2@127.0.0.1/db"', "postgresql://"),
        ('database = "postgresql://user:hunter2@127.0.0.1:PORT/db"', "cannot use the database"),
    ],
)
def test_a_bad_setting_stops_the_start_with_one_line(tmp_path, monkeypatch, line, cause):
    if "keytab" in line:
        need_kerberos_extra()
    monkeypatch.setattr("bedside_server.cli.start_logging", lambda level: None)
    (tmp_path / "bedside.toml").write_text(line.replace("PORT", str(free_port())))
    message = refusal("serve", "--listen", "127.0.0.1:0", "--config", tmp_path / "bedside.toml")
    assert cause in message
    assert "hunter2" not in message


@pytest.mark.parametrize("address", ["0.0.0.0:50051", "[::]:50051", "cds.hospital.test:50051"])
def test_beyond_loopback_takes_both_tls_and_identity(address):
    tls = {"tls_cert": __file__, "tls_key": __file__}
    for half in ({}, tls, {"require_keys": True}):
        with pytest.raises(NotReady, match="beyond loopback"):
            Settings(**half).check_exposure(address)
    Settings(**tls, require_keys=True).check_exposure(address)


def test_a_laptop_does_not_load_what_it_does_not_use(site):
    site.run("keys", "list")
    script = (
        "import sys, bedside_server.cli as cli\n"
        f"with cli.open_gate(cli.Settings(**{site.settings})): print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "sqlmodel" in loaded.split()
    assert not {"alembic", "psycopg", "gssapi", "jwt", "cryptography", "prometheus_client"} & set(
        loaded.split()
    )


def test_an_ehrs_keys_are_found_beside_the_settings_file(tmp_path):
    (config := tmp_path / "bedside.toml").write_text(
        'http = "127.0.0.1:0"\nhttp_url = "http://127.0.0.1"\n'
        'ehr_keys = { near = "keys.json", far = "https://ehr.example/keys" }'
    )
    keys = read("--config", config).ehr_keys
    assert keys == {"near": str(tmp_path / "keys.json"), "far": "https://ehr.example/keys"}
