"""A real HTTP proxy on loopback. Whatever host a request names, it connects to the one server it was given."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.upstream = upstream.server_address
        # The request line and headers of each connection, and a status to refuse them all with.
        self.heads, self.refusal = [], None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        received = b""
        while b"\r\n\r\n" not in received and (chunk := self.request.recv(65536)):
            received += chunk
        self.server.heads.append(received.partition(b"\r\n\r\n")[0].decode())
        with suppress(ConnectionError):
            if self.server.refusal:
                self.request.sendall(f"HTTP/1.1 {self.server.refusal}\r\ncontent-length: 0\r\n\r\n".encode())
                while self.request.recv(65536):
                    pass
            else:
                self._relay(received)

    def _relay(self, received):
        with socket.create_connection(self.server.upstream) as upstream:
            if received.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(received)
            other = {self.request: upstream, upstream: self.request}
            while ready := select.select(list(other), [], [], 30)[0]:
                if not (chunk := ready[0].recv(65536)):
                    return
                other[ready[0]].sendall(chunk)


def serve_tls(server, host, folder):
    """Have a server that has not started speak TLS as `host`. Returns the file that a client must trust."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, folder / "server.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return path


def name_proxies(monkeypatch, **variables):
    """These variables, and none that the shell has set."""
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
