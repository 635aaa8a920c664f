"""Usage: hip_workers.py HIP CODE_OBJECT. A forked and a spawned worker each launch 100 kernels.

HIP is loaded privately, before the fork. Each worker prints its pid, and the copies of HIP it has.
"""

import ctypes
import multiprocessing
import os
import sys
from pathlib import Path

hip = ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL)


def work():
    module, saxpy, memory = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    assert hip.hipModuleLoad(ctypes.byref(module), sys.argv[2].encode()) == 0
    assert hip.hipModuleGetFunction(ctypes.byref(saxpy), module, b"saxpy") == 0
    assert hip.hipMalloc(ctypes.byref(memory), ctypes.c_size_t(4096)) == 0
    arguments = (ctypes.c_void_p * 3)(*[ctypes.addressof(memory)] * 3)
    for _ in range(100):
        assert hip.hipModuleLaunchKernel(saxpy, 1, 1, 1, 64, 1, 1, 0, None, arguments, None) == 0
    assert hip.hipDeviceSynchronize() == 0
    mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    print(os.getpid(), *(path for path in mapped if "libamdhip64" in path), flush=True)


if __name__ == "__main__":
    for method in ("fork", "spawn"):
        worker = multiprocessing.get_context(method).Process(target=work)
        worker.start()
        worker.join()
        assert worker.exitcode == 0
