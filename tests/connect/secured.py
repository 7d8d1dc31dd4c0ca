"""One Apache Kafka with an authorizer and a listener of each kind, all on loopback."""

import base64
import contextlib
import json
import secrets
import socket
import time

import trustme
from confluent_kafka import admin as kafka_admin
from cryptography.hazmat.primitives import serialization

from tests.clients import Client
from tests.cluster import Kafka, free_port, wait_for

PROTOCOLS = {
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "MISNAMED": "SSL",
    "SASL": "SASL_SSL",
    "CLEAR": "SASL_PLAINTEXT",
    "ASTRAY": "PLAINTEXT",
}
MODULES = "org.apache.kafka.common.security"
OPERATIONS = {"DescribeConfigs": "DESCRIBE_CONFIGS"}
RESOURCES = {"transactional-id": "TRANSACTIONAL_ID"}


def unsigned_token(subject, lifetime=3600):
    now = int(time.time())
    parts = {"alg": "none"}, {"sub": subject, "iat": now - 7200, "exp": now + lifetime}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
    return "".join(f"{part.decode().rstrip('=')}." for part in encoded)


class Secured(contextlib.ExitStack):
    """`root` may do anything, as may the plain listener. `worker` has only what is granted."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.password = secrets.token_hex(12)
        self.authority, self.stranger = trustme.CA(), trustme.CA()
        self.ca, self.other_ca = folder / "ca.pem", folder / "other-ca.pem"
        self.authority.cert_pem.write_to_path(self.ca)
        self.stranger.cert_pem.write_to_path(self.other_ca)
        self.ports = {name: free_port() for name in PROTOCOLS}

    def start(self):
        closed = self.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.closed = f"127.0.0.1:{closed.getsockname()[1]}"
        listeners = [f"{name}:{port}" for name, port in self.ports.items()]
        plain = self.enter_context(_Astray(self, *self._settings(), listeners=listeners))
        self.client = Client(plain.address)
        upserts = [
            kafka_admin.UserScramCredentialUpsertion(
                user, kafka_admin.ScramCredentialInfo(mechanism, 4096), self.password.encode()
            )
            for user, mechanism in [
                ("root", kafka_admin.ScramMechanism.SCRAM_SHA_256),
                ("root", kafka_admin.ScramMechanism.SCRAM_SHA_512),
                ("worker", kafka_admin.ScramMechanism.SCRAM_SHA_512),
            ]
        ]
        for upsert in upserts:
            self.client.admin.alter_user_scram_credentials([upsert])[upsert.user].result()
        users = self.client.admin.describe_user_scram_credentials
        wait_for(lambda: "worker" in users().result())

    def address(self, listener):
        return f"127.0.0.1:{self.ports[listener]}"

    def identity(self, name, authority=None, password=None):
        """Write a key and its certificate to one file."""
        leaf = (authority or self.authority).issue_cert(name, common_name=name)
        key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
        lock = serialization.NoEncryption()
        if password:
            lock = serialization.BestAvailableEncryption(password.encode())
        pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
        path = self.folder / f"{secrets.token_hex(4)}.pem"
        path.write_bytes(pem + leaf.cert_chain_pems[0].bytes())
        return path

    def env(self, **variables):
        """Trust the broker, unless told otherwise."""
        given = {"tls_ca": self.ca} | variables
        return {f"FAUST_SKETCH_{key.upper()}": str(value) for key, value in given.items() if value}

    def login(self, mechanism, user="root", **variables):
        usual = {"sasl_mechanism": mechanism, "sasl_username": user, "sasl_password": self.password}
        return self.env(**usual | variables)

    def grant(self, acls):
        for made in self.client.admin.create_acls(list(map(_binding, acls))).values():
            made.result()
        wait_for(lambda: all(map(self._has, acls)))

    def revoke(self, acl):
        (deleted,) = self.client.admin.delete_acls([_filter(acl)]).values()
        assert deleted.result()
        wait_for(lambda: not self._has(acl))

    def _has(self, acl):
        return self.client.admin.describe_acls(_filter(acl)).result()

    def _settings(self):
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"} | PROTOCOLS
        plain = f'{MODULES}.plain.PlainLoginModule required user_root="{self.password}";'
        scram = f"{MODULES}.scram.ScramLoginModule required;"
        oauth = f"{MODULES}.oauthbearer.OAuthBearerLoginModule required"
        settings = {
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:root",
            "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/,DEFAULT",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.identity("127.0.0.1"),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca,
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.misnamed.ssl.keystore.location": self.identity("kafka.invalid"),
            "listener.name.sasl.sasl.enabled.mechanisms": (
                "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER"
            ),
            "listener.name.sasl.plain.sasl.jaas.config": plain,
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl.oauthbearer.sasl.jaas.config": (
                f'{oauth} unsecuredLoginStringClaim_sub="broker";'
            ),
            "listener.name.clear.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.clear.plain.sasl.jaas.config": plain,
        }
        return [f"{key}={value}" for key, value in settings.items()]


class _Astray(Kafka):
    """One listener advertises a closed port, as a broker in a container often does."""

    def __init__(self, secured, *settings, listeners):
        super().__init__(*settings, listeners=listeners)
        addresses = {name: secured.address(name) for name in PROTOCOLS}
        addresses |= {"PLAINTEXT": self.address, "ASTRAY": secured.closed}
        advertised = ",".join(map("://".join, addresses.items()))
        self._command += ["--set", f"advertised.listeners={advertised}"]


def _binding(acl, kind=kafka_admin.AclBinding):
    return kind(
        RESOURCES.get(acl["resource"], acl["resource"].upper()),
        acl["name"],
        "PREFIXED" if acl["prefixed"] else "LITERAL",
        "User:worker",
        "*",
        OPERATIONS.get(acl["operation"], acl["operation"].upper()),
        "ALLOW",
    )


def _filter(acl):
    return _binding(acl, kafka_admin.AclBindingFilter)
