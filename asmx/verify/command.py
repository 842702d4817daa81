"""Builds and runs a program on each backend, has its bytes judged, and prints the results."""

import copy
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from asmx import driver
from asmx.backends.x86_64.assembler import Assembly
from asmx.diagnostics import AsmxError, Diagnostic, counted, printable
from asmx.options import BACKENDS, HOST, Options
from asmx.verify import differences, encodings, runs


def verify(paths: list[str], options: Options, arguments: list[str], time_limit: float) -> int:
    """The exit status: 0 only if everything could be checked, and all agree."""
    if options.machine != HOST:
        raise AsmxError(Diagnostic(f"--verify runs the program, so it cannot be for {options.machine} here"))
    if not time_limit > 0:
        raise AsmxError(Diagnostic("the time limit must be above 0"))
    files = driver.read_files(paths)
    native = driver.build_image(files, _for("native", options))
    units = native.units
    if HOST != "x86_64":
        units = driver.generate(files, _for("native", options, "x86_64"))[2]
    stdin, note = runs.read_input(time_limit)
    if note:
        print(Diagnostic(note, severity="note"), file=sys.stderr)
    results = _Results()
    with tempfile.TemporaryDirectory(prefix="asmx-") as directory:
        input_path, path = Path(directory, "input"), Path(directory, "program")
        input_path.write_bytes(stdin)
        for backend in BACKENDS:
            try:
                is_built = backend == "native"
                image = native.image.data if is_built else driver.build(files, _for(backend, options))
                path.unlink(missing_ok=True)
                path.write_bytes(image)
                path.chmod(0o700)
                outcome = runs.run(str(path), [paths[0], *arguments], str(input_path), time_limit)
            except AsmxError as error:
                results.add_unchecked(backend, "it cannot be built", error.diagnostics)
            except OSError as error:
                cause = Diagnostic(f"cannot run a program in `{Path(directory).parent}`: {error.strerror}")
                results.add_unchecked(backend, "it cannot be run", [cause])
            else:
                results.add_run(backend, outcome)
    results.add_bytes([assembly for _, assembly in units])
    return results.conclude()


def _for(backend: str, given: Options, machine: str = HOST) -> Options:
    options = copy.copy(given)
    options.backend, options.emit, options.machine = backend, "exe", machine
    if (backend, machine) != ("native", HOST):
        options.debug = False
        options.on_warning = lambda warning: None  # the first build has shown them
    return options


class _Results:
    """Prints each row of the table when it is known, and the reasons at the end."""

    def __init__(self) -> None:
        self.reference: tuple[str, runs.Outcome] | None = None
        self.different: list[str] = []
        self.unchecked: list[str] = []
        self.reasons: list[Diagnostic] = []

    def _row(self, name: str, word: str, detail: str) -> None:
        print(printable(f"{name:<7} {word:<12} {detail}"), flush=True)

    def add_unchecked(self, name: str, detail: str, reasons: Sequence[Diagnostic]) -> None:
        self.unchecked.append(name)
        self.reasons += reasons
        self._row(name, "NOT CHECKED", detail)

    def _add_different(self, name: str, detail: str, reason: Diagnostic) -> None:
        self.different.append(name)
        self.reasons.append(reason)
        self._row(name, "DIFFERS", detail)

    def add_run(self, backend: str, outcome: runs.Outcome) -> None:
        name, reference = self.reference = self.reference or (backend, outcome)
        detail = differences.describe(outcome)
        if difference := differences.first_difference((name, backend), reference, outcome):
            self._add_different(backend, detail, difference)
        elif outcome.cut:
            hint = f"--time-limit gives it more time; its output may be {runs.MAX_STREAM >> 20} MiB at most"
            self.add_unchecked(backend, detail, [Diagnostic(f"the program was {detail}", hint=hint)])
        else:
            self._row(backend, "ran" if name == backend or reference.cut else "agrees", detail)

    def add_bytes(self, assemblies: Sequence[Assembly]) -> None:
        if not assemblies:
            self.add_unchecked("bytes", "there is no source", [])
            return
        try:
            counts, fault = encodings.judge(assemblies)
        except AsmxError as error:
            self.add_unchecked("bytes", "an assembler cannot be run", error.diagnostics)
            return
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
        detail = f"{counted(counts.total(), 'instruction')}: {kinds}"
        if fault is None:
            self._row("bytes", "agree", detail)
        elif counts[encodings.DIFFERENT]:
            self._add_different("bytes", detail, fault)
        else:
            self.add_unchecked("bytes", detail, [fault])

    def conclude(self) -> int:
        for reason in dict.fromkeys(self.reasons):
            print(reason, file=sys.stderr)
        failures = {"differences in": self.different, "could not check": self.unchecked}
        summary = "; ".join(f"{words} {', '.join(names)}" for words, names in failures.items() if names)
        print(f"not verified: {summary}" if summary else "verified")
        return 1 if summary else 0
