import functools

import pytest

from tests.deploy.images import Image


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """Builds each image's environment once, when a test first asks for it."""

    @functools.cache
    def build(name, **arguments):
        return Image(name, tmp_path_factory.mktemp(name), **arguments)

    return build
