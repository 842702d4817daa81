"""`asmx FILE --verify`: one program on three backends, and its bytes before other assemblers."""

from asmx.verify.command import verify

__all__ = ["verify"]
