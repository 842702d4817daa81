"""Runs the examples of README.md and docs/, a page at a time in a folder of its own.

A block marked `python` is run. One marked `console` holds `$ command` lines, each followed by what it prints,
where `...` stands for any text. A block with `title="NAME"` is saved under that name for the blocks after it;
`asmx` and `gas` blocks that no command uses must build without a warning.
"""

import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
EXTENSIONS = {"asmx": ".asmx", "gas": ".s"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run(command, directory):
    """The exit status, and both output streams as one."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=directory, text=True, timeout=120, **streams)
    return done.returncode, re.sub(r" +$", "", done.stdout, flags=re.MULTILINE)


def check_session(text, directory):
    assert text.startswith("$ ")
    for command, expected in COMMAND.findall(text):
        status, output = run(["bash", "-c", command], directory)
        shown = expected.rstrip() + "\n"
        is_same = doctest.OutputChecker().check_output(shown, output.rstrip() + "\n", doctest.ELLIPSIS)
        assert is_same, f"$ {command}\n{output}"
        assert status == 0 or "error" in expected or "SIG" in expected, f"`{command}` exits with {status}"


@each_page
def test_examples(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = BLOCK.findall(page.read_text())
    commands = "".join(text for kind, _, text in blocks if kind == "console")
    for kind, title, text in blocks:
        name = title or "example" + EXTENSIONS.get(kind, ".txt")
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        if title and title in commands:
            continue
        if kind in EXTENSIONS:
            assert run(["asmx", name, "--emit", "obj", "-o", "example.o"], tmp_path) == (0, ""), text
        elif kind == "python":
            status, output = run([sys.executable, "-c", text], tmp_path)
            assert status == 0, output
        elif kind == "console":
            check_session(text, tmp_path)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(re.sub(r"`[^`\n]+`", "", BLOCK.sub("", page.read_text()))):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = HEADING.findall(target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@each_page
def test_the_files_that_it_names_exist(page):
    paths = re.findall(r"`(?:\S*python )?((?:asmx|scripts|tests|golden|examples)/[\w./*]*)", page.read_text())
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_a_wrong_example_fails(tmp_path):
    check_session("$ echo one two\none ...\n", tmp_path)
    for session in ("$ echo one\ntwo\n", "$ false\n"):
        with pytest.raises(AssertionError):
            check_session(session, tmp_path)
