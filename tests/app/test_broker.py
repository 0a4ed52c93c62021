import shutil
import socket
import subprocess
from contextlib import suppress

import pytest
import redis

from app import broker
from app.errors import Unavailable
from tests.support import servers
from tests.support.service import until

pytestmark = pytest.mark.skipif(
    not (shutil.which("redis-server") and shutil.which("openssl")), reason="needs redis-server and openssl"
)


class SecureRedis(servers.Redis):
    """Its certificate is for the name localhost, from a CA of its own."""

    def start(self):
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        for arguments in (
            "-subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
            "-subj /CN=localhost -keyout own.key -out own.pem -CA ca.pem -CAkey ca.key "
            "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
        ):
            subprocess.run(f"{request} {arguments}".split(), cwd=self.folder, check=True, **servers.QUIET)
        options = f"--port 0 --tls-port {self.port} --bind 127.0.0.1 --tls-auth-clients no"
        command = f"redis-server {options} --tls-cert-file own.pem --tls-key-file own.key"
        self.process = subprocess.Popen(command.split(), cwd=self.folder, **servers.QUIET)
        until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, "Redis did not start"
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@pytest.fixture(scope="module")
def secure():
    with SecureRedis() as server:
        yield server


@pytest.mark.parametrize(
    ("host", "trust", "cause"),
    [("localhost", "", "issuer"), ("127.0.0.1", "url", "mismatch"), ("127.0.0.1", "system", "mismatch")],
)
def test_a_strange_certificate_or_name_is_refused(home, secure, monkeypatch, host, trust, cause):
    point_at(secure, host, trust, monkeypatch)
    with pytest.raises(Unavailable, match=f"certificate was refused: .*{cause}"):
        broker.check()


@pytest.mark.parametrize("trust", ["url", "system"])
def test_messages_pass_under_the_operators_own_ca(home, secure, monkeypatch, trust):
    point_at(secure, "localhost", trust, monkeypatch)
    broker.check()
    broker.announce(trust, [1])
    with redis.Redis("localhost", secure.port, ssl=True, ssl_ca_certs=secure.folder / "ca.pem") as client:
        assert until(lambda: client.llen(trust)) == 1


def point_at(server, host, trust, monkeypatch):
    query = f"?ssl_ca_certs={server.folder / 'ca.pem'}" if trust == "url" else ""
    monkeypatch.setenv("NEATWORK_BROKER_URL", f"rediss://{host}:{server.port}/0{query}")
    if trust == "system":
        monkeypatch.setenv("SSL_CERT_FILE", str(server.folder / "ca.pem"))
