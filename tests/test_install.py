"""Installed away from the checkout, on a machine with no C compiler, asmx works as it is.

The rest of the suite runs on the compiled build that scripts/test installs.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **settings})
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_under(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(folder) for path in paths}


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT / "asmx", copy / "asmx", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def wheel(checkout):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", checkout / "dist", checkout, CC="/bin/false")
    [path] = (checkout / "dist").glob("*.whl")
    return path


def git_url(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add asmx"]):
        run(*git, *command)
    return "git+" + checkout.as_uri()


@pytest.mark.parametrize("origin", [wheel, git_url])
def test_an_install_without_a_compiler_works(origin, checkout, tmp_path):
    target = tmp_path / "installed"
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", target, origin(checkout), CC="/bin/false")
    assert files_under(target / "asmx") == files_under(checkout / "asmx")
    shutil.rmtree(checkout)

    def python(*arguments):
        """Without `site`, so that no other install of asmx can stand in for a missing part."""
        path = os.pathsep.join([str(target), sysconfig.get_path("platlib")])
        return run(sys.executable, "-S", *arguments, PYTHONPATH=path)

    assert python("-c", "import asmx; print(asmx.__path__[0])") == f"{target / 'asmx'}\n"
    assert python(target / "bin" / "asmx", ROOT / "examples" / "hello.asmx") == "Hello World\n"
    (tmp_path / "empty.s").write_text("ret\n")
    python(target / "bin" / "asmx-as", tmp_path / "empty.s", "-o", tmp_path / "empty.o")
    assert "ret" in run("objdump", "-d", tmp_path / "empty.o")


@pytest.mark.parametrize("script", sorted((ROOT / "scripts").glob("sweep_*.py")), ids=lambda path: path.stem)
def test_a_sweep_starts_from_any_folder(script):
    assert run(sys.executable, script, "--help").startswith("usage:")
