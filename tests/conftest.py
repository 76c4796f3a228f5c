import gc
import os

import pytest

# Before any test imports ONNX Runtime or torch, as in the product: each package sets a variable that they read once.
import tagstream  # noqa: F401
import tagstream_training  # noqa: F401

# Tests expect the CPU's exact answers, which `--device auto` would not give on a machine with a GPU.
os.environ["CUDA_VISIBLE_DEVICES"] = ""

pytest_plugins = [
    "tests.fixtures.data",
    "tests.fixtures.models",
    "tests.fixtures.services",
    "tests.fixtures.kafka",
    "tests.fixtures.s3",
    "tests.fixtures.api",
    "tests.fixtures.browser",
    "tests.fixtures.trainer",
]

SLOW_FIXTURES = {"broker", "own_broker", "browser", "seaweedfs", "image"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip fails, so that a missing broker or data folder cannot pass for green."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


def pytest_sessionfinish():
    # Commands that ran in this process froze the collector, and torch's extensions would report their types as leaked.
    gc.unfreeze()
