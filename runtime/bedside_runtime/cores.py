"""How many cores this process may really use, what they can do, and sharing bulk work among them."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """A container sees all of its host's cores, so its quota counts too."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # No cgroup, or a quota of "max".
        quota, period = map(int, quota_file.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def on_all_cores[Item, Result](
    work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item], chunk: int = 128
) -> Iterator[Result]:
    """The results of `work` on each chunk of `items`, in order. It pays where `work` lets go of the GIL."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        for results in pool.map(work, (items[at : at + chunk] for at in range(0, len(items), chunk))):
            yield from results


def has_vnni(cpu_file: Path = Path("/proc/cpuinfo")) -> bool:
    """Whether the cores sum int8 products in 32 bits. False where the system does not say."""
    with suppress(OSError), cpu_file.open() as lines:
        flags = next((line for line in lines if line.startswith("flags")), "")
        return not {"avx512_vnni", "avx_vnni"}.isdisjoint(flags.split())
    return False
