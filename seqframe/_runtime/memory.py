"""Refusing a result that would not fit."""

from contextlib import suppress
from pathlib import Path

from seqframe._errors import LimitError

_FITS_ANYWHERE = 1 << 25  # bytes, which are not worth asking the system about

_CONTAINER = Path("/sys/fs/cgroup")
# For each version of cgroups: the limit, the use, and the file and line of the use that is cache.
_CONTAINER_FILES = (
    ("memory.max", "memory.current", "memory.stat", "inactive_file"),
    (
        "memory/memory.limit_in_bytes",
        "memory/memory.usage_in_bytes",
        "memory/memory.stat",
        "total_inactive_file",
    ),
)


def available_bytes() -> int:
    """The least of what the machine, the container and `ulimit -v` leave."""
    import psutil  # type: ignore[import-untyped]

    rooms = [psutil.virtual_memory().available]
    for *files, cached in _CONTAINER_FILES:
        with suppress(OSError, ValueError):  # no such container, or its limit is "max"
            limit, used, counters = ((_CONTAINER / name).read_text() for name in files)
            words = counters.split()
            rooms.append(int(limit) - int(used) + int(words[words.index(cached) + 1]))
    if psutil.LINUX:
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            rooms.append(cap - process.memory_info().vms)
    return max(int(min(rooms)), 0)


def fits(size: float) -> bool:
    return size <= _FITS_ANYWHERE or size <= available_bytes()


def check_fits(size: float, what: str, remedy: str) -> None:
    """A failed allocation is no guard: in a container it succeeds, and the process is killed."""
    if not fits(size):
        raise LimitError(
            f"{what} would take {size / 1e9:,.1f} GB of memory, but {available_bytes() / 1e9:,.1f} "
            f"GB is available. {remedy}"
        )
