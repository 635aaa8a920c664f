"""A small job that needs no GPU: workers compress and hash batches inside ROCTx ranges."""

import ctypes
import hashlib
import multiprocessing
import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

# Spanwise brings its own ROCTx, so no ROCm has to be installed. Without it, ranges do nothing.
PROCESS = ctypes.CDLL(None)
HAS_ROCTX = hasattr(PROCESS, "roctxRangePushA")


@contextmanager
def marked(name: str) -> Iterator[None]:
    if HAS_ROCTX:
        PROCESS.roctxRangePushA(name.encode())
    try:
        yield
    finally:
        if HAS_ROCTX:
            PROCESS.roctxRangePop()


def process_batch(seed: int) -> str:
    with marked("batch"):
        with marked("generate"):
            data = bytes(random.Random(seed).choices(b"ACGT", k=100_000))
        with marked("compress"):
            packed = zlib.compress(data)
        with marked("hash"):
            return hashlib.sha256(packed).hexdigest()


def main() -> None:
    with marked("job"), multiprocessing.Pool(2) as pool:
        digests = pool.map(process_batch, range(40))
    print(f"{len(digests)} batches")


if __name__ == "__main__":
    main()
