import re
from pathlib import Path

from admission.cli._errors import CannotRun

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


def read_authorities(file: str) -> bytes:
    """The certificates of a PEM file, without any private key that it holds too."""
    import ssl

    certificates = b"".join(each + b"\n" for each in _CERTIFICATE.findall(Path(file).read_bytes()))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates.decode())
    except (ssl.SSLError, ValueError):
        raise CannotRun(f"{file} must hold certificates in PEM") from None
    return certificates
