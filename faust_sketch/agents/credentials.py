"""How the commands connect to a secured cluster. docs/security.md lists the variables."""

import os
import ssl

import faust
from faust.auth import Credentials, OAuthCredentials

from faust_sketch.agents.oauth import token_provider
from faust_sketch.environment import read_secret
from faust_sketch.errors import SettingsError

TLS = "FAUST_SKETCH_TLS"
CA = "FAUST_SKETCH_TLS_CA"
CERT = "FAUST_SKETCH_TLS_CERT"
KEY = "FAUST_SKETCH_TLS_KEY"
KEY_PASSWORD = "FAUST_SKETCH_TLS_KEY_PASSWORD"
MECHANISM = "FAUST_SKETCH_SASL_MECHANISM"
USERNAME = "FAUST_SKETCH_SASL_USERNAME"
PASSWORD = "FAUST_SKETCH_SASL_PASSWORD"

_MECHANISMS = "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"
_PREFIXES = TLS, "FAUST_SKETCH_SASL_", "FAUST_SKETCH_OAUTH_"


def read_credentials() -> Credentials | None:
    """Give what the environment asks for. With none of the variables, that is plain text."""
    if not (given := _variables()):
        return None
    context = _tls_context()
    mechanism = os.environ.get(MECHANISM, "").upper()
    if not mechanism and all(name.startswith(TLS) for name in given):
        return faust.SSLCredentials(context) if context else None
    if mechanism not in _MECHANISMS:
        raise SettingsError(MECHANISM, f"set it to one of {', '.join(_MECHANISMS)}")
    if mechanism == "OAUTHBEARER":
        return OAuthCredentials(oauth_cb=token_provider(), ssl_context=context)
    username, password = os.environ.get(USERNAME), read_secret(PASSWORD)
    if not username or not password:
        raise SettingsError(PASSWORD if username else USERNAME, f"is not set; {mechanism} needs it")
    return faust.SASLCredentials(
        username=username, password=password, mechanism=mechanism, ssl_context=context
    )


def forget_credentials() -> None:
    """Connect in plain text from now on, as the embedded broker needs."""
    for name in _variables():
        del os.environ[name]


def _variables() -> list[str]:
    return [name for name, value in os.environ.items() if value and name.startswith(_PREFIXES)]


def _tls_context() -> ssl.SSLContext | None:
    """TLS is on unless it is turned off, so that a password is never sent in the clear unasked."""
    mode = (os.environ.get(TLS) or "on").lower()
    ca, cert, key = (os.environ.get(name) or None for name in (CA, CERT, KEY))
    if mode not in ("on", "off", "any-host"):
        raise SettingsError(TLS, "set it to on, off or any-host")
    if mode == "off":
        if ca or cert or key:
            raise SettingsError(TLS, "is off, but certificates are given; unset one or the other")
        return None
    if mode == "any-host" and not ca:
        raise SettingsError(TLS, f"any-host would trust every public certificate; set {CA}")
    if key and not cert:
        raise SettingsError(CERT, f"is not set; {KEY} needs it")
    # Errors leave the values out: one may be a key itself, in place of its file's name.
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise SettingsError(CA, f"{_cause(error)}; name a PEM file of certificates") from None
    context.check_hostname = mode == "on"
    if cert:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(cert, key, read_secret(KEY_PASSWORD) or "")
        except OSError as error:
            remedy = f"name a PEM certificate, with its key in {KEY} and any {KEY_PASSWORD}"
            raise SettingsError(CERT, f"{_cause(error)}; {remedy}") from None
    return context


def _cause(error: OSError) -> str:
    return "cannot be loaded" + ("" if isinstance(error, ssl.SSLError) else f": {error.strerror}")
