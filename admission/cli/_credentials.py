"""Tokens, certificates and kubeconfigs as files. `admission serve` makes its own when none is configured."""

import base64
import contextlib
import ipaddress
import os
import re
import secrets
import ssl
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml

from admission.cli._errors import CannotRun

_VALIDITY, _RENEWAL = timedelta(days=825), timedelta(days=30)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


def token(file: Path) -> str:
    return _kept(file, lambda: f"{secrets.token_urlsafe(32)}\n".encode()).decode().strip()


def certificate(file: Path, host: str) -> bytes:
    """A self-signed one for `host` and for loopback, with its key in `file`. It is renewed when it no longer fits."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def general_name(name: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(name))
        except ValueError:
            return x509.DNSName(name)

    names = x509.SubjectAlternativeName(map(general_name, dict.fromkeys(("localhost", "127.0.0.1", "::1", host))))
    now = datetime.now(UTC)

    def make() -> bytes:
        key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=admission")
        builder = x509.CertificateBuilder(
            subject, subject, key.public_key(), x509.random_serial_number(), now - timedelta(hours=1), now + _VALIDITY
        )
        signed = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
        pem = serialization.Encoding.PEM
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return signed.public_bytes(pem) + private

    current = x509.load_pem_x509_certificate(_kept(file, make))
    fits = current.extensions.get_extension_for_class(x509.SubjectAlternativeName).value == names
    if not fits or current.not_valid_after_utc < now + _RENEWAL:
        write_private(file, make())
        current = x509.load_pem_x509_certificate(file.read_bytes())
    return current.public_bytes(serialization.Encoding.PEM)


def read_authorities(file: str) -> bytes:
    """The certificates of a PEM file, without any private key that it holds too."""
    certificates = b"".join(each + b"\n" for each in _CERTIFICATE.findall(Path(file).read_bytes()))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates.decode())
    except (ssl.SSLError, ValueError):
        raise CannotRun(f"{file} must hold certificates in PEM") from None
    return certificates


def kubeconfig(name: str, url: str, authority: bytes | None, bearer: str | None) -> bytes:
    trust = {"certificate-authority-data": base64.b64encode(authority).decode()} if authority else {}
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": url, **trust}}],
        "users": [{"name": name, "user": {"token": bearer} if bearer else {}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": "default"}}],
    }
    return yaml.safe_dump(document, sort_keys=False).encode()


def write_private(file: Path, content: bytes, publish: Callable[[Path, Path], object] = os.replace) -> None:
    """Whole or not at all, and readable by its owner alone."""
    descriptor, name = tempfile.mkstemp(dir=file.parent)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
        publish(Path(name), file)
    finally:
        Path(name).unlink(missing_ok=True)


def _kept(file: Path, make: Callable[[], bytes]) -> bytes:
    """Of two replicas that start in one folder at once, the second takes what the first made."""
    if not file.exists():
        with contextlib.suppress(FileExistsError):
            write_private(file, make(), os.link)
    return file.read_bytes()
