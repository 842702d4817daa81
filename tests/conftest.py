"""The tests judge the asmx that this Python has installed, in their process and in the ones they start."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# Last, so that `tests.support` is found and the sources beside it do not hide an installed build.
sys.path.append(str(Path(__file__).parents[1]))
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def pytest_addoption(parser):
    parser.addoption("--require-compiled", action="store_true", help="fail unless asmx was built by mypyc")


def pytest_configure(config):
    scanner = find_spec("asmx.frontend.syntax.scanner").origin
    if config.getoption("--require-compiled") and not scanner.endswith(".so"):
        raise pytest.UsageError(f"asmx is not compiled: its scanner is {scanner}")


@pytest.fixture(scope="session", autouse=True)
def outside_the_checkout(tmp_path_factory):
    """`python -m asmx` would take the sources from the working directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("working_directory"))
        yield
