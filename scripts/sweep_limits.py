"""Builds programs on both sides of each limit, with the asmx that is installed beside this Python.

A sound one must build. Any other must be refused at a line, within 10 s of CPU time and 2 GB.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support.limit_cases import QUICK, SLOW

MAX_SECONDS = 10
MAX_MEGABYTES = 2000
LOCATED = re.compile(r"^\S+:\d+:\d+: error: (.*)", re.MULTILINE)


def build(path, patience):
    """The exit status, the messages, the CPU seconds and the peak megabytes."""

    def confine():
        resource.setrlimit(resource.RLIMIT_CPU, (patience, patience))
        resource.setrlimit(resource.RLIMIT_DATA, (2 * MAX_MEGABYTES << 20,) * 2)

    product = ["--emit", "listing"] if path.suffix == ".vvmc" else ["--emit", "obj", "-g"]
    command = [Path(sys.executable).with_name("asmx"), path.name, *product, "-o", "made"]
    with subprocess.Popen(command, cwd=path.parent, stderr=subprocess.PIPE, preexec_fn=confine) as process:
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), messages, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def fault_of(case, status, messages, seconds, megabytes):
    if not case.refusal:
        return f"status {status}: {messages[:200]}" if status else ""
    error = LOCATED.search(messages)
    if status != 1 or error is None or case.refusal not in error[1]:
        return f"status {status}: {messages[:200]}"
    return "too slow" if seconds > MAX_SECONDS else "too large" if megabytes > MAX_MEGABYTES else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the cases' names")
    parser.add_argument("--patience", type=int, default=60, help="CPU seconds until a build is stopped")
    given = parser.parse_args()
    failures = 0
    for name, case in (QUICK | SLOW).items():
        if re.search(given.pattern, name):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, name)
                path.write_text(case.text())
                status, messages, seconds, megabytes = build(path, given.patience)
            fault = fault_of(case, status, messages, seconds, megabytes)
            failures += bool(fault)
            print(f"{name:30}{seconds:6.1f} s{megabytes:6} MB  {fault}".rstrip(), flush=True)
    print(f"{failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
