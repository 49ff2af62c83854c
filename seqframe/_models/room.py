"""Refusing work with a model that would not fit in memory, before it starts.

A failed allocation is no guard: in a container it succeeds, and the process is killed later.
"""

from seqframe._runtime.memory import check_fits

_FITS_ANYWHERE = 1 << 26  # bytes, which are not worth asking the system about


def check_room(size: int, what: str, remedy: str) -> None:
    if size > _FITS_ANYWHERE:
        check_fits(size, what, remedy)
