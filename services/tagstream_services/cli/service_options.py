"""The options of whatever touches Kafka, and of whatever runs as a service."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tagstream.errors import InputError
from tagstream_services.cli.options import option
from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.security import MECHANISMS, PROTOCOLS, Security
from tagstream_services.monitoring.settings import Monitoring

AnyCommand = Callable[..., Any]

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SECURITY = [
    option(
        "--security-protocol",
        type=click.Choice(PROTOCOLS),
        help="[default: SASL_SSL with a mechanism, SSL with a --tls option, else PLAINTEXT]",
    ),
    option("--tls-ca", type=_FILE, help="The brokers' authority, in PEM.  [default: the system's]"),
    option("--tls-cert", type=_FILE, help="This client's certificate, for mutual TLS."),
    option("--tls-key", type=_FILE, help="Its private key, unless the certificate's file holds it."),
    option("--tls-key-password", help="The key's password. Prefer the variable or the file."),
    option("--tls-key-password-file", type=_FILE),
    option("--sasl-mechanism", type=click.Choice(MECHANISMS)),
    option("--sasl-username", help="Or the OAuth client's id."),
    option("--sasl-password", help="Or the OAuth client's secret. Prefer the variable or the file."),
    option("--sasl-password-file", type=_FILE),
    option("--oauth-token-file", type=_FILE, help="A bearer token, read again at each connection."),
    option("--oauth-token-url", help="An OAuth 2 endpoint that grants tokens for client credentials."),
    option("--oauth-scope"),
    option("--oauth-extension", multiple=True, metavar="NAME=VALUE", help="Sent with the token; may repeat."),
    option("--msk-region", metavar="REGION", help="Sign in to Amazon MSK there with this process's IAM identity."),
]


def decorated(command: AnyCommand, options: Sequence[Callable[[AnyCommand], AnyCommand]]) -> AnyCommand:
    for add in reversed(options):
        command = add(command)
    return command


def _security(arguments: dict[str, Any]) -> Security:
    for secret in ("tls_key_password", "sasl_password"):
        if path := arguments.pop(f"{secret}_file"):
            flag = "--" + secret.replace("_", "-")
            if arguments[secret]:
                raise InputError(f"give {flag} or {flag}-file, not both")
            try:
                arguments[secret] = path.read_text("utf-8").rstrip("\r\n")
            except UnicodeError:
                raise InputError(f"{path} is not UTF-8 text") from None
    return Security(**{field.name: arguments.pop(field.name) for field in fields(Security)})


def _with_cluster(command: AnyCommand, **brokers_settings: Any) -> AnyCommand:
    @wraps(command)
    def run(*args: Any, brokers: str | None, topic_prefix: str, **arguments: Any) -> Any:
        security = _security(arguments)
        cluster = None if brokers is None else Cluster(brokers, topic_prefix, security)
        return command(*args, cluster=cluster, **arguments)

    brokers = option("--brokers", metavar="HOST:PORT", **brokers_settings)
    prefix = option("--topic-prefix", default=Cluster.prefix, help="Put before every topic's and group's name.")
    return decorated(run, [brokers, prefix, *_SECURITY])


def kafka(command: AnyCommand) -> AnyCommand:
    """Passes `cluster`."""
    return _with_cluster(command, default="127.0.0.1:9092", help="Kafka's brokers, with commas between.")


def optional_kafka(command: AnyCommand) -> AnyCommand:
    """Passes `cluster`, which is None without --brokers."""
    return _with_cluster(command, help="Kafka's brokers, with commas between.  [default: none]")


def service(command: AnyCommand) -> AnyCommand:
    """Passes `monitoring`."""

    @wraps(command)
    def run(*args: Any, metrics_port: int, metrics_host: str, log_format: str, log_level: str, **rest: Any) -> Any:
        return command(*args, monitoring=Monitoring(metrics_port, metrics_host, log_format, log_level), **rest)

    levels = click.Choice(["debug", "info", "warning", "error"], case_sensitive=False)
    options = [
        option(
            "--metrics-port",
            type=click.IntRange(0, 65535),
            default=Monitoring.port,
            help="For /metrics, /healthz and /readyz. 0: any free port, which the log names.",
        ),
        option("--metrics-host", default=Monitoring.host, help="0.0.0.0 lets other machines and containers in."),
        option("--log-format", type=click.Choice(["json", "text"]), default=Monitoring.log_format),
        option("--log-level", type=levels, default=Monitoring.log_level),
    ]
    return decorated(run, options)
