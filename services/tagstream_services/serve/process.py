"""From folders to a running server with its trainer."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from tagstream.scoring.policy import Policy
from tagstream.tagger import Tagger
from tagstream_services.api.server import serve
from tagstream_services.api.settings import ApiSettings
from tagstream_services.live.model import LiveModel
from tagstream_services.live.source import ModelSource
from tagstream_services.monitoring.settings import Monitoring
from tagstream_services.monitoring.site import working_for
from tagstream_services.serve.schedule import Schedule, SiteTraining
from tagstream_services.sites.folder import SiteFolder
from tagstream_services.sites.site import Site, check_names
from tagstream_services.trainer.child import Job
from tagstream_services.trainer.liveness import Patience
from tagstream_services.trainer.recipe import Request

log = logging.getLogger(__name__)

# On a busy machine a training gets only what the suggestions leave, so it is given long.
PATIENCE = Patience(stall_seconds=3600, run_seconds=86_400)


def serve_folders(
    paths: Sequence[Path], request: Request, policy: Policy, every: float, settings: ApiSettings, monitoring: Monitoring
) -> NoReturn:
    if len(paths) > 1:
        check_names([path.expanduser().resolve().name for path in paths])
    folders = [SiteFolder.open(path, create=True) for path in paths]

    @contextmanager
    def training(models: Sequence[LiveModel[Tagger]]) -> Iterator[list[SiteTraining]]:
        trainings = []
        for folder, live in zip(folders, models, strict=True):
            name, topics = folder.path.name, folder.topics()
            job = Job(topics, folder.store, request, PATIENCE, yields=True)
            trainings.append(SiteTraining(name, topics, job, every, live))
            with working_for(name):
                log.info("the admin token, which writing needs, is in %s", folder.admin_token_file())
        with Schedule(trainings):
            yield trainings

    with ExitStack() as locks:
        for folder in folders:
            locks.enter_context(folder.locked())
        sites = [_site(folder, request, policy) for folder in folders]
        serve("serve", sites, replace(settings, holdout=True), monitoring, training)


def _site(folder: SiteFolder, request: Request, policy: Policy) -> Site:
    source = ModelSource(store=folder.store, device=request.settings.device, threads=request.settings.threads)
    return Site(folder.path.name, source, policy, None, folder, folder.token_file(), folder.admin_token_file())
