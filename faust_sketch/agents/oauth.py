"""Tokens for SASL OAUTHBEARER. One is asked for at each new connection."""

import os
import re
import time
from base64 import b64encode
from urllib.parse import quote_plus

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider
from yarl import URL

from faust_sketch.environment import read_secret
from faust_sketch.errors import SettingsError

TOKEN = "FAUST_SKETCH_OAUTH_TOKEN"
ENDPOINT = "FAUST_SKETCH_OAUTH_URL"
CLIENT_ID = "FAUST_SKETCH_OAUTH_CLIENT_ID"
CLIENT_SECRET = "FAUST_SKETCH_OAUTH_CLIENT_SECRET"
SCOPE = "FAUST_SKETCH_OAUTH_SCOPE"
EXTENSIONS = "FAUST_SKETCH_OAUTH_EXTENSIONS"

_LOOPBACK = "localhost", "127.0.0.1", "::1"
_TIMEOUT = aiohttp.ClientTimeout(total=8)
_SHARE_OF_LIFETIME = 0.8


class NoTokenError(OSError):
    """aiokafka tries again after an `OSError`, so a running worker waits such a fault out."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 0


class _GivenToken(AbstractTokenProvider):  # type: ignore[misc]
    """Read afresh each time, so that a file can be rotated under a running worker."""

    def __init__(self) -> None:
        pairs = [pair.strip() for pair in os.environ.get(EXTENSIONS, "").split(",") if pair]
        if not all(re.fullmatch(r"[A-Za-z]+=[ -~]+", pair) for pair in pairs):
            raise SettingsError(EXTENSIONS, "write name=value, with commas between several")
        self._extensions = dict(pair.split("=", 1) for pair in pairs)

    def extensions(self) -> dict[str, str]:
        return self._extensions

    async def token(self) -> str:
        try:
            return read_secret(TOKEN) or ""
        except SettingsError as error:
            raise NoTokenError(str(error)) from None


class _ClientCredentials(_GivenToken):
    """The grant of RFC 6749, section 4.4. It keeps no session: two event loops call it."""

    def __init__(self, endpoint: URL, client: str, secret: str) -> None:
        super().__init__()
        self._endpoint = endpoint
        self._login = b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
        self._token, self._renew_at = "", 0.0

    async def token(self) -> str:
        if (now := time.monotonic()) >= self._renew_at:
            grant = await self._ask()
            self._token = grant.access_token
            self._renew_at = now + _SHARE_OF_LIFETIME * grant.expires_in
        return self._token

    async def _ask(self) -> _Grant:
        form = {"grant_type": "client_credentials", "scope": os.environ.get(SCOPE)}
        try:
            async with aiohttp.request(
                "POST",
                self._endpoint,
                data={name: value for name, value in form.items() if value},
                headers={"Authorization": f"Basic {self._login}"},
                timeout=_TIMEOUT,
                allow_redirects=False,
            ) as response:
                if response.status == 200:
                    return msgspec.json.decode(await response.read(), type=_Grant, strict=False)
                problem = f"answers {response.status}; check {CLIENT_ID} and {CLIENT_SECRET}"
        except aiohttp.ClientSSLError:
            problem = "has an untrusted certificate; name its authority in SSL_CERT_FILE"
        except (aiohttp.ClientError, TimeoutError):
            problem = f"cannot be reached; check {ENDPOINT}"
        except msgspec.DecodeError:
            problem = f"answers with no access_token; check {ENDPOINT}"
        raise NoTokenError(f"the token service at {self._endpoint.host} {problem}")


def token_provider() -> AbstractTokenProvider:
    """Choose between a token that is given and one that is fetched."""
    address = os.environ.get(ENDPOINT)
    if bool(address) == bool(read_secret(TOKEN)):
        raise SettingsError(TOKEN, f"OAUTHBEARER needs either this or {ENDPOINT}; set one")
    if not address:
        return _GivenToken()
    try:
        endpoint = URL(address)
    except ValueError:
        endpoint = URL()
    schemes = ("https", "http") if endpoint.host in _LOOPBACK else ("https",)
    if endpoint.scheme not in schemes or not endpoint.host or endpoint.user or endpoint.password:
        raise SettingsError(ENDPOINT, "write an https:// address, with no user or password in it")
    client, secret = os.environ.get(CLIENT_ID), read_secret(CLIENT_SECRET)
    if not client or not secret:
        raise SettingsError(
            CLIENT_SECRET if client else CLIENT_ID, f"is not set; {ENDPOINT} needs it"
        )
    return _ClientCredentials(endpoint, client, secret)
