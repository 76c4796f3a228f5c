"""`tagstream api`."""

from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any, TextIO

import click

from tagstream.errors import InputError
from tagstream_services.api.settings import ApiSettings, as_origin, read_token
from tagstream_services.cli.model_source import policy, served_sites
from tagstream_services.cli.options import option
from tagstream_services.cli.service_options import AnyCommand, optional_kafka, service
from tagstream_services.monitoring.settings import Monitoring
from tagstream_services.sites.site import Site

POSITIVE = click.IntRange(min=1)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def api_settings(command: AnyCommand) -> AnyCommand:
    """Passes `api_settings`."""

    @option("--host", default=ApiSettings.host, help="Any but a loopback address needs a token or --allow-anonymous.")
    @option(
        "--port", type=click.IntRange(0, 65535), default=ApiSettings.port, help="0: any free port, which is logged."
    )
    @option("--token", help="Callers send it as a bearer token. Prefer the variable or the file.")
    @option("--token-file", type=click.File(errors="replace"))
    @option("--admin-token-file", type=_FILE, help="The operator's right to write, on every site.")
    @option("--allow-anonymous", is_flag=True, help="Serve anyone who can reach the port.")
    @option("--allow-origin", "origins", multiple=True, metavar="URL", help="A site whose pages may call; may repeat.")
    @option("--reveal-history", is_flag=True, help="Answer `related`, and let reasons tell of other questions.")
    @option("--queue-size", type=POSITIVE, default=ApiSettings.queue_size, help="Questions held before answering 429.")
    @option("--batch-size", type=POSITIVE, default=ApiSettings.batch_size, help="A batch this full admits no more.")
    @option("--stall-seconds", type=POSITIVE, default=ApiSettings.stall_seconds, help="A longer batch fails /healthz.")
    @option(
        "--request-seconds",
        type=POSITIVE,
        default=ApiSettings.request_seconds,
        help="A caller has so long to send a request, and to read its answer.",
    )
    @option(
        "--max-connections",
        type=POSITIVE,
        default=ApiSettings.max_connections,
        help="One more closes the one that has kept the server waiting longest.",
    )
    @wraps(command)
    def run(
        token: str | None,
        token_file: TextIO | None,
        admin_token_file: Path | None,
        origins: tuple[str, ...],
        **rest: Any,
    ) -> Any:
        if token and token_file:
            raise InputError("give --token or --token-file, not both")
        token = token_file.read().strip() if token_file else token
        own = {field.name: rest.pop(field.name) for field in fields(ApiSettings) if field.name in rest}
        own |= {"token": token, "admin_token": read_token(admin_token_file), "origins": tuple(map(as_origin, origins))}
        return command(api_settings=ApiSettings(**own), **rest)

    return run


@click.command()
@policy
@optional_kafka
@served_sites
@api_settings
@service
def api(sites: list[Site], api_settings: ApiSettings, monitoring: Monitoring) -> None:
    """Serve suggestions over HTTP, and the playground.

    With --brokers it follows the catalogue topic, and with an admin token too it takes decisions and catalogue entries.
    """
    writes = api_settings.admin_token or any(site.admin_token_file for site in sites)
    if writes and not any(site.cluster or site.folder for site in sites):
        raise InputError("an admin token is for writing to the history: give --brokers too, or use `tagstream serve`")

    from tagstream_services.api.server import serve

    serve("api", sites, api_settings, monitoring)
