"""Mistakes in the environment are refused before anything connects."""

import asyncio
import ssl

import pytest
import trustme

from faust_sketch.agents.credentials import read_credentials
from faust_sketch.errors import SettingsError

SECRET = "correct-horse"
LOGIN = {"sasl_mechanism": "PLAIN", "sasl_username": "ann", "sasl_password": SECRET}
OAUTH = {"sasl_mechanism": "OAUTHBEARER", "oauth_client_id": "app", "oauth_client_secret": SECRET}


@pytest.fixture
def credentials(monkeypatch):
    def read(variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"FAUST_SKETCH_{name.upper()}", str(value))
        return read_credentials()

    return read


def test_a_login_implies_verified_tls(credentials):
    assert credentials({}) is None

    context = credentials(LOGIN).ssl_context

    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"tls": SECRET}, "on, off or any-host"),
        ({"tls": "any-host"}, "set FAUST_SKETCH_TLS_CA"),
        ({"tls": "off", "tls_ca": "ca.pem"}, "certificates are given"),
        ({"tls_ca": SECRET}, "No such file"),
        ({"tls_cert": __file__}, "name a PEM certificate"),
        ({"tls_key": SECRET}, "TLS_CERT: is not set"),
        ({"sasl_password": SECRET}, "MECHANISM: set it to one of"),
        (LOGIN | {"sasl_password": ""}, "PASSWORD: is not set"),
        (LOGIN | {"sasl_password": "", "sasl_password_file": SECRET}, "cannot read the file"),
        (LOGIN | {"sasl_password_file": "password"}, "unset one"),
        (OAUTH, "needs either this or"),
        (OAUTH | {"oauth_url": "http://login.invalid/token"}, "https://"),
        (OAUTH | {"oauth_url": f"https://app:{SECRET}@login.invalid/"}, "no user or password"),
        (OAUTH | {"oauth_token": SECRET, "oauth_extensions": "a\x01b"}, "name=value"),
    ],
)
def test_a_mistake_is_named_without_the_secret(credentials, variables, words):
    with pytest.raises(SettingsError, match=words) as raised:
        credentials(variables)
    assert SECRET not in str(raised.value)


def test_a_key_of_another_certificate(credentials, tmp_path):
    authority = trustme.CA()
    authority.issue_cert("a").cert_chain_pems[0].write_to_path(tmp_path / "cert")
    authority.issue_cert("b").private_key_pem.write_to_path(tmp_path / "key")

    with pytest.raises(SettingsError, match="with its key in"):
        credentials({"tls_cert": tmp_path / "cert", "tls_key": tmp_path / "key"})


def test_a_token_file_can_be_rotated(credentials, tmp_path):
    (path := tmp_path / "token").write_text("first\n")
    provider = credentials({"sasl_mechanism": "OAUTHBEARER", "oauth_token_file": path}).oauth_cb

    path.write_text("second\n")
    assert asyncio.run(provider.token()) == "second"

    path.unlink()
    with pytest.raises(OSError, match="cannot read"):  # which aiokafka retries
        asyncio.run(provider.token())
