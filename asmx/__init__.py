"""An x86-64 assembly toolchain: `assemble` instructions, `compile` a program, or `jit` it and call it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from asmx.diagnostics import AsmxError, AsmxWarning, Diagnostic, Location

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from asmx.driver import File
    from asmx.options import Options
    from asmx.running import Library

__version__ = "0.1.0"
__all__ = ["AsmxError", "AsmxWarning", "Diagnostic", "Location", "assemble", "compile", "jit"]

_assemble: Callable[[str, str, int], bytes] | None = None


def assemble(source: str, syntax: str = "att", address: int = 0) -> bytes:
    """The bytes of some instructions, in "att" or "intel" syntax, when they lie at `address`."""
    global _assemble
    if _assemble is None:
        from asmx.snippets import assemble_snippet

        _assemble = assemble_snippet
    return _assemble(source, syntax, address)


def compile(source: str | bytes, emit: str = "exe", *, name: str = "<source>.asmx", **settings: Any) -> Any:
    """What the command line can make: text for "c", "llvm", "ir" and "listing", and otherwise bytes.

    The extension of `name` picks the language, and its folder is where included files are looked for.
    The settings are `backend`, `march`, `debug`, `pie`, `defines`, `include_directories`, `libraries`,
    `library_directories`, `tape_size` and `eof`.
    """
    from asmx import driver
    from asmx.options import TEXT_EMITS

    result = driver.build([_file(name, source)], _options(emit=emit, **settings))
    return result.decode() if emit in TEXT_EMITS else result


def jit(source: str | bytes, *, name: str = "<source>.asmx", **settings: Any) -> Library:
    """Loads a program into this process. Its `pub` functions are the attributes of the result."""
    from asmx.running import load_library

    return load_library(_file(name, source), _options(**settings))


def _file(name: str, source: str | bytes) -> File:
    from asmx.driver import File

    return File(name, source.encode(errors="surrogatepass") if isinstance(source, str) else source)


def _options(
    march: str | None = None,
    defines: Mapping[str, object] | None = None,
    libraries: Sequence[str] = (),
    **settings: Any,
) -> Options:
    import warnings

    from asmx.options import HOST, Options

    return Options(
        machine=march or HOST,
        definitions=[
            f"{name}={int(value) if isinstance(value, bool) else value}"
            for name, value in (defines or {}).items()
        ],
        libraries=[libraries] if isinstance(libraries, str) else libraries,
        on_warning=lambda warning: warnings.warn(AsmxWarning(warning), stacklevel=2),
        **settings,
    )
