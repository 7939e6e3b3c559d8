"""Throwaway PostgreSQL, Kerberos and OpenID servers on loopback."""

import importlib.util
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

REALM = "HOSPITAL.TEST"


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    return missing(f"needs {name}; the scripts in .ci/ install it")


def need_kerberos_extra():
    if not importlib.util.find_spec("gssapi"):
        missing("needs pip install '.[kerberos]'")


def missing(reason):
    # The scripts in .ci/ set this, so that CI cannot pass by skipping.
    (pytest.fail if os.environ.get("REQUIRE_TEST_SERVICES") else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=20):
    """The first true value of `check`."""
    give_up = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return value


class Postgres:
    def __init__(self, folder, fsync):
        self._fsync = fsync
        self._folder, self._port, self._count = folder, free_port(), 0
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-U", "bedside", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -c fsync={self._fsync}"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-m", "fast", "-w", "stop")

    def new_database(self):
        self._count += 1
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self._port), "-U", "bedside", f"db{self._count}")
        return f"postgresql://bedside@127.0.0.1:{self._port}/db{self._count}"

    def _run(self, name, *arguments):
        command = [program(name), *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgres(fsync="off"):
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(folder, fsync)
        try:
            yield postgres
        finally:
            postgres.stop()


class Kdc:
    """Each principal's key is in a keytab of its own."""

    def __init__(self, folder):
        self._folder = folder
        address = f"127.0.0.1:{free_port()}"
        config = folder / "krb5.conf"
        config.write_text(
            f"[libdefaults]\ndefault_realm = {REALM}\ndns_lookup_kdc = false\ndns_lookup_realm = false\n"
            'dns_canonicalize_hostname = false\nqualify_shortname = ""\nrdns = false\nclockskew = 2\n'
            f"[realms]\n{REALM} = {{\nkdc = {address}\nkdc_listen = {address}\nkdc_tcp_listen = {address}\n"
            f"database_name = {folder}/principals\nkey_stash_file = {folder}/stash\n}}\n"
            f"[logging]\ndefault = FILE:{folder}/log\n"
        )
        self.env = {
            "KRB5_CONFIG": str(config),
            "KRB5_KDC_PROFILE": str(config),
            "KRB5RCACHEDIR": str(folder),
            "KRB5CCNAME": f"FILE:{folder}/tickets",
        }
        self._run("kdb5_util", "create", "-s", "-P", "throwaway").check_returncode()

    def keytab(self, principal):
        path = self._folder / f"{principal.replace('/', '-')}.keytab"
        if not path.exists():
            self._run("kadmin.local", "addprinc", "-randkey", principal).check_returncode()
            self._run("kadmin.local", "ktadd", "-k", path, principal).check_returncode()
        return path

    def kinit(self, principal, lifetime="1h"):
        eventually(
            lambda: (
                not self._run("kinit", "-l", lifetime, "-kt", self.keytab(principal), principal).returncode
            )
        )

    def _run(self, name, *arguments):
        return subprocess.run([program(name), *arguments], env=os.environ | self.env, capture_output=True)


@contextmanager
def running_kdc(folder):
    need_kerberos_extra()
    kdc = Kdc(folder)
    command = [program("krb5kdc"), "-n"]
    with subprocess.Popen(command, env=os.environ | kdc.env, stderr=subprocess.DEVNULL) as process:
        try:
            yield kdc
        finally:
            process.terminate()


class Provider(ThreadingHTTPServer):
    """Publishes a discovery page and a key, and signs tokens."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _ProviderPage)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.altered_pages = {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def token(self, subject, seconds=600, key=None, **claims):
        usual = {"iss": self.issuer, "aud": "bedside", "sub": subject, "exp": time.time() + seconds}
        return jwt.encode(usual | claims, jwt.Key.load(key or self.key, "ES256"), "ES256", {"kid": "one"})

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _ProviderPage(BaseHTTPRequestHandler):
    def do_GET(self):
        key = jwt.algorithms.ECAlgorithm.to_jwk(self.server.key.public_key(), as_dict=True)
        pages = {
            "/.well-known/openid-configuration": {"jwks_uri": f"{self.server.issuer}/keys"},
            "/keys": {"keys": [key | {"kid": "one"}]},
        } | self.server.altered_pages
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(pages[self.path]).encode())

    def log_message(self, *_):
        pass
