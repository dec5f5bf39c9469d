"""Two memory settings that save time. Only a process of the course's own may change them."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for them, in malloc.h


def tune_memory() -> None:
    """It saves most when called before torch is imported."""
    # Importing torch and transformers makes a million objects, and no garbage worth a search.
    gc.set_threshold(100_000)
    if platform.libc_ver()[0] == "glibc":
        # Keep a freed tensor's pages for the next, in place of asking the system for new ones.
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 128 << 20)
