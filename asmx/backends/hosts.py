"""What the C and LLVM backends must both know about the compilers that take their output."""

from typing import Final

from asmx.ir.portable.dominators import Dominators
from asmx.ir.portable.loops import Loops
from asmx.ir.portable.model import Function, Module

MAX_OPTIMIZED_DEPTH: Final = 64

_LEVEL_2: Final = ["cx16", "popcnt", "sse4.2"]
X86_FEATURES: Final = {1: [], 2: _LEVEL_2, 3: [*_LEVEL_2, "avx2", "bmi", "bmi2", "fma", "lzcnt", "movbe"]}

_MATH: Final = """
acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cexp cimag conj copysign cos cosh creal drem erf
erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1
jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nexttoward
pow pow10 remainder remquo rint round roundeven scalb scalbln scalbn signbit significand sin sincos sinh sqrt
tan tanh tgamma trunc y0 y1 yn
"""
_OTHERS: Final = """
_Exit _exit _longjmp _setjmp abort abs aligned_alloc alloca atof atoi atol atoll bcmp bcopy bzero calloc
execl execle execlp execv execve execvp exit fclose ffs ffsl ffsll fls fopen fork fprintf fputc fputs fread
free fscanf fwrite getcontext imaxabs index isalnum isalpha isascii isblank iscntrl isdigit isgraph islower
isprint ispunct isspace isupper isxdigit labs llabs longjmp malloc memalign memccpy memchr memcmp memcpy
memmove mempcpy memrchr memset perror posix_memalign printf putc putchar puts qsort realloc rindex savectx
scanf setjmp siglongjmp sigsetjmp snprintf sprintf sscanf stpcpy stpncpy strcasecmp strcat strchr strcmp
strcpy strcspn strdup strftime strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk strrchr
strspn strstr strtod strtof strtok strtol strtold strtoll strtoul strtoull toascii tolower toupper va_copy
va_end va_start valloc vfork vfprintf vfscanf vprintf vscanf vsnprintf vsprintf vsscanf wcslen
"""
# Compilers believe that they know what these do, and call some unasked. The program's own must not be
# taken for them.
LIBRARY_NAMES: Final = frozenset(
    [*_OTHERS.split(), *[name + suffix for name in _MATH.split() for suffix in ("", "f", "l")]]
)


def exports_library_names(module: Module) -> bool:
    return any(symbol.exported and symbol.name in LIBRARY_NAMES for symbol in module.symbols())


def is_too_deep_to_optimize(function: Function) -> bool:
    """The time that gcc and LLVM take grows with at least the square of the depth of loops."""
    headers = sum([any(source.id >= block.id for source in block.predecessors) for block in function.blocks])
    if headers <= MAX_OPTIMIZED_DEPTH:
        return False
    loops = Loops(function, Dominators(function))
    return any(loops.depth(block.id) > MAX_OPTIMIZED_DEPTH for block in function.blocks)
