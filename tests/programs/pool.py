"""Usage: pool.py LIBRARY. A worker of each kind makes 1,000 ranges; forked ones leave by _exit."""

import ctypes
import multiprocessing
import sys

roctx = ctypes.CDLL(sys.argv[1])


def work(name):
    for _ in range(1000):
        roctx.roctxRangePushA(name.encode())
        roctx.roctxRangePop()


if __name__ == "__main__":
    for method in ("fork", "forkserver", "spawn"):
        worker = multiprocessing.get_context(method).Process(target=work, args=(method,))
        worker.start()
        worker.join()
