"""Serves the metrics over HTTP."""

import os

from prometheus_client import REGISTRY, CollectorRegistry, start_http_server

from paceline.errors import ConfigError
from paceline.telemetry.hub import Telemetry
from paceline.telemetry.metrics import FleetCollector


class MetricsServer:
    """Serves from a thread until `close`. Port 0 picks a free one, which `url` then tells."""

    def __init__(self, telemetry: Telemetry, host: str, port: int) -> None:
        registry = CollectorRegistry()
        registry.register(FleetCollector(telemetry))
        registry.register(REGISTRY)
        try:
            self._server, _ = start_http_server(port, host, registry)
        except (OSError, OverflowError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else "no such address"
            raise ConfigError(f"Cannot serve metrics on {host}, port {port}: {cause}.") from None
        self.port = self._server.server_port
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}/metrics"

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
