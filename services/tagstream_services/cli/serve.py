"""`tagstream serve`."""

from pathlib import Path

import click

from tagstream.scoring.policy import Policy
from tagstream_services.api.settings import ApiSettings
from tagstream_services.cli import options
from tagstream_services.cli.api import api_settings
from tagstream_services.cli.model_source import policy
from tagstream_services.cli.service_options import service
from tagstream_services.cli.trainer import Duration, given_options
from tagstream_services.monitoring.settings import Monitoring
from tagstream_training.settings import Settings


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
@options.option(
    "--every", type=Duration(), default="1h", help="A change is trained on within this time, however small."
)
@policy
@api_settings
@options.training
@service
def serve(
    folders: tuple[Path, ...],
    every: float,
    policy: Policy,
    api_settings: ApiSettings,
    settings: Settings,
    monitoring: Monitoring,
) -> None:
    """Suggest tags, take decisions and retrain, with no Kafka. Each DIR holds one site, and is made if missing.

    With several, a site is named after its folder, and its routes are under /v1/sites/NAME/.
    """
    # Now, and not at the first training.
    options.require_training()

    from tagstream_services.serve.process import serve_folders
    from tagstream_services.trainer.recipe import Request

    request = Request(settings, given_options(), auto_precision=policy.auto_precision)
    serve_folders(folders, request, policy, every, api_settings, monitoring)
