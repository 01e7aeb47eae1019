"""The tokens, TLS, ports and log that the settings ask for, for both `serve` and `webhook`."""

import logging
import socket
import ssl
from pathlib import Path
from typing import NamedTuple

from admission.cli import _credentials as credentials
from admission.cli._errors import CannotRun, blaming
from admission.cli._process import listen
from admission.config import Config
from admission.server import Token, Tokens


class Tls(NamedTuple):
    certificate: str | None = None
    key: str | None = None
    own_authority: bytes | None = None


def start_logging(config: Config) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    logging.getLogger("admission").setLevel(config.settings.log_level.upper())


def configured_tokens(config: Config) -> tuple[str | None, Tokens]:
    """The admin's token, if there is an admin, and all of them."""
    settings, admin = config.settings, config.settings.token
    with blaming(config, "token"):
        if not admin and not settings.token_file:
            file = config.state_folder() / f"{settings.name}.token"
            if not (admin := credentials.token(file)):
                raise ValueError(f"{file} is empty; remove it to get a new token")
        admins = [Token(token=admin, subject="admin", role="writer")] if admin else []
        tokens = Tokens(admins)
    if not settings.token_file:
        return admin, tokens
    with blaming(config, "token_file"):
        if not (everyone := [*admins, *Tokens.read(settings.token_file)]):
            raise ValueError("it holds no token, so nobody could call the server")
        return admin, Tokens(everyone)


def configured_tls(config: Config) -> Tls:
    settings = config.settings
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise config.conflict("tls_cert", "tls_key", "go together; set both or neither")
    if not settings.tls:
        return Tls()
    if settings.tls_cert:
        for setting in ("tls_cert", "tls_key"):
            with blaming(config, setting):
                Path(getattr(settings, setting)).open("rb").close()  # ssl does not say which file it cannot read
        try:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(settings.tls_cert, settings.tls_key, "")
        except ssl.SSLError:
            raise config.conflict("tls_cert", "tls_key", "must be a PEM certificate and its unencrypted key") from None
        return Tls(settings.tls_cert, settings.tls_key)
    with blaming(config, "tls_cert"):
        folder = config.state_folder()
        authority = credentials.certificate(own := folder / f"{settings.name}.pem", settings.host)
        credentials.write_private(folder / "ca.crt", authority)
        return Tls(str(own), None, authority)


def configured_listener(config: Config, setting: str) -> socket.socket:
    port = getattr(config.settings, setting)
    try:
        return listen(config.settings.host, port)
    except (OSError, UnicodeError) as error:
        place = f"{config.settings.host} port {port}, from {config.named('host')} and {config.named(setting)}"
        raise CannotRun(f"cannot listen on {place}: {getattr(error, 'strerror', None) or error}") from None
