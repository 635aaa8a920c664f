"""Usage: controls.py LIBRARY. Names the thread, and pauses in both spellings."""

import ctypes
import sys
import threading

roctx = ctypes.CDLL(sys.argv[1])
roctx.roctxRangeStartA.restype = ctypes.c_uint64
tid = ctypes.c_uint64()
roctx.roctxGetThreadId(ctypes.byref(tid))
assert tid.value == threading.get_native_id()
roctx.roctxNameOsThread(b"chosen name")

for pause, resume in [
    (roctx.roctxProfilerPause, roctx.roctxProfilerResume),
    (roctx.roctracer_stop, roctx.roctracer_start),
]:
    roctx.roctxRangePushA(b"around")
    pause(tid)
    roctx.roctxMarkA(b"paused")
    roctx.roctxRangePushA(b"paused")
    started = roctx.roctxRangeStartA(b"paused")
    resume(tid)
    roctx.roctxRangePop()
    roctx.roctxRangeStop(ctypes.c_uint64(started))
    roctx.roctxMarkA(b"resumed")
    roctx.roctxRangePop()
