"""The shared IR of one source, for tests that start below the driver."""

from pathlib import Path

from asmx.frontend.load import load


def load_text(text, name="<source>.asmx", options=None):
    return load([(name, text.encode(errors="surrogateescape"))], options)


def load_file(path, options=None):
    return load([(str(path), Path(path).read_bytes())], options)
