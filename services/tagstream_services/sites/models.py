"""Each site's live model, opened so that one site's fault stops no other."""

import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from tagstream.compute.kernels import prepare_kernels
from tagstream.errors import DeviceError
from tagstream.tagger import Tagger
from tagstream_services.live.model import LiveModel, Served, live_tagger
from tagstream_services.monitoring import metrics
from tagstream_services.monitoring.site import working_for
from tagstream_services.sites.site import Site

log = logging.getLogger(__name__)


@contextmanager
def live_models(
    sites: Sequence[Site], follow: Callable[[Site], AbstractContextManager[LiveModel[Served]]]
) -> Iterator[list[LiveModel[Served]]]:
    prepare_kernels()
    # The libraries' objects live for ever. Frozen, they are not walked at every full collection.
    gc.freeze()
    with ExitStack() as stack:
        models: list[LiveModel[Served]] = []
        for site in sites:
            with working_for(site.name):
                try:
                    models.append(stack.enter_context(follow(site)))
                except Exception as error:
                    if len(sites) == 1 or isinstance(error, DeviceError):
                        raise
                    log.error("the site has no model until it is mended and this process restarts", exc_info=error)
                    metrics.MODEL_STALE.set(1)
                    models.append(LiveModel())
        yield models


def site_tagger(site: Site) -> AbstractContextManager[LiveModel[Tagger]]:
    return live_tagger(site.source, site.policy, site.topics())
