"""An x86-64 assembly toolchain: `assemble` instructions, `compile` a program, or `jit` it and call it."""

__version__ = "0.1.0"
__all__ = ["AsmxError", "AsmxWarning", "Diagnostic", "Location", "assemble", "compile", "jit"]

# Nothing is imported until it is used, not even `typing`: the commands handle Ctrl-C only after this file.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from asmx.api import compile, jit
    from asmx.diagnostics import AsmxError, AsmxWarning, Diagnostic, Location
    from asmx.snippets import assemble
else:
    _HOMES = dict.fromkeys(__all__, "diagnostics") | {"assemble": "snippets", "compile": "api", "jit": "api"}

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'asmx' has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(f"asmx.{_HOMES[name]}", fromlist=[name]), name)
        return value

    def __dir__():
        return [*__all__, "__version__"]
