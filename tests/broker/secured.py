"""A broker with TLS, mutual TLS, each SASL mechanism, and ACLs. Its plain listener is the administrator's."""

import json
import time
from base64 import urlsafe_b64encode

import trustme
from cryptography.hazmat.primitives import serialization

PASSWORD = "s3cret-pa55word"
KEY_PASSWORD = "k3y-pa55word"
SERVICE_USERS = ("embedder", "tagger", "trainer", "api", "stranger")
_SECURITY = "org.apache.kafka.common.security"


def _pkcs8(certificate, password=None):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)


def write_certificates(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    for name, host in (("broker", "127.0.0.1"), ("misnamed", "elsewhere.invalid")):
        server = authority.issue_cert(host)
        (folder / f"{name}.pem").write_bytes(_pkcs8(server) + server.cert_chain_pems[0].bytes())
    client = authority.issue_cert("client.invalid", common_name="admin")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    (folder / "client.key").write_bytes(_pkcs8(client, KEY_PASSWORD))


def token(seconds=3600):
    """An unsigned JWT, which Kafka's default validator accepts."""
    parts = ({"alg": "none"}, {"sub": "admin", "iat": time.time() - 7200, "exp": time.time() + seconds})
    return "".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def secured_options(folder):
    """For `Broker`."""
    write_certificates(folder)
    users = " ".join(f'user_{name}="{PASSWORD}"' for name in ("admin", *SERVICE_USERS))
    logins = {
        "plain": f"plain.PlainLoginModule required {users};",
        "scram-sha-256": "scram.ScramLoginModule required;",
        "scram-sha-512": "scram.ScramLoginModule required;",
        "oauthbearer": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="admin";',
    }
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]+).*$/$1/,DEFAULT",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.misnamed.ssl.keystore.location": folder / "misnamed.pem",
        "sasl.enabled.mechanisms": ",".join(logins).upper(),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:admin",
    }
    for listener in ("sasl", "clear"):
        settings |= {f"listener.name.{listener}.{m}.sasl.jaas.config": f"{_SECURITY}.{j}" for m, j in logins.items()}
    listeners = {"TLS": "SSL", "MUTUAL": "SSL", "MISNAMED": "SSL", "SASL": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"}
    scram = [f"--add-scram=SCRAM-SHA-{bits}=[name=admin,password={PASSWORD}]" for bits in (256, 512)]
    return {"listeners": listeners, "settings": settings, "format_options": scram}
