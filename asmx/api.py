"""`asmx.compile` and `asmx.jit`, and the settings that they share."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from asmx import driver
from asmx.diagnostics import AsmxWarning, Diagnostic, suggest
from asmx.options import HOST, TEXT_EMITS, Options

if TYPE_CHECKING:
    from asmx.running import Library

Path = str | os.PathLike[str]
_NAME = "<source>.asmx"
_LISTS = ("include_directories", "libraries", "library_directories")


class Settings(TypedDict, total=False):
    """The options of the command line, by other names."""

    backend: str
    march: str | None
    debug: bool
    pie: bool
    defines: Mapping[str, object] | None
    include_directories: Path | Iterable[Path]
    libraries: str | Iterable[str]
    library_directories: Path | Iterable[Path]
    tape_size: int
    eof: str | int


@overload
def compile(
    source: str | bytes,
    emit: Literal["exe", "obj", "shared"] = ...,
    *,
    name: Path = ...,
    **settings: Unpack[Settings],
) -> bytes: ...
@overload
def compile(
    source: str | bytes,
    emit: Literal["c", "llvm", "ir", "listing"],
    *,
    name: Path = ...,
    **settings: Unpack[Settings],
) -> str: ...
@overload
def compile(
    source: str | bytes, emit: str, *, name: Path = ..., **settings: Unpack[Settings]
) -> str | bytes: ...
def compile(
    source: str | bytes, emit: str = "exe", *, name: Path = _NAME, **settings: Unpack[Settings]
) -> str | bytes:
    """What the command line can make: text for "c", "llvm", "ir" and "listing", and otherwise bytes.

    The extension of `name` picks the language, and its folder is where included files are looked for.
    """
    found: list[Diagnostic] = []
    result = driver.build([_file(name, source)], _options(emit, settings, found))
    _warn(found)
    return result.decode() if emit in TEXT_EMITS else result


def jit(source: str | bytes, *, name: Path = _NAME, **settings: Unpack[Settings]) -> Library:
    """Loads a program into this process. Its `pub` functions are the attributes of the result."""
    from asmx.running import load_library

    found: list[Diagnostic] = []
    library = load_library(_file(name, source), _options("exe", settings, found))
    _warn(found)
    return library


def _file(name: Path, source: str | bytes) -> driver.File:
    if isinstance(source, str):
        return driver.File(os.fspath(name), source.encode(errors="surrogatepass"))
    if not isinstance(source, bytes):
        hint = "; for a file, pass `path.read_bytes(), name=path`" if isinstance(source, os.PathLike) else ""
        raise TypeError(f"the source must be str or bytes, not {type(source).__name__}{hint}")
    return driver.File(os.fspath(name), source)


def _options(emit: str, settings: Settings, found: list[Diagnostic]) -> Options:
    given: dict[str, Any] = dict(settings)
    for name, value in settings.items():
        if name not in Settings.__annotations__:
            hint = (
                suggest(name, Settings.__annotations__) or f"they are {', '.join(Settings.__annotations__)}"
            )
            raise TypeError(f"there is no setting `{name}`; {hint}")
        if name in _LISTS:
            items = [value] if isinstance(value, str | os.PathLike) else given[name]
            given[name] = [os.fspath(item) for item in items]
        elif name == "eof":
            given[name] = str(value)
    defines = given.pop("defines", None) or {}
    if not isinstance(defines, Mapping):
        raise TypeError('`defines` maps names to values, as in {"SIZE": 8}')
    definitions = [
        f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in defines.items()
    ]
    machine = given.pop("march", None) or HOST
    return Options(emit=emit, machine=machine, definitions=definitions, on_warning=found.append, **given)


def _warn(found: list[Diagnostic]) -> None:
    for warning in found:
        warnings.warn(AsmxWarning(warning), stacklevel=3)
