"""How a service is watched. The CLI loads this, so it imports nothing heavy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Monitoring:
    port: int = 0
    host: str = "127.0.0.1"
    log_format: str = "json"
    log_level: str = "info"
