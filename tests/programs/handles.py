"""Usage: handles.py LIBRARY... Makes a range through each library's own handle."""

import ctypes
import os
import sys

for path in sys.argv[1:]:
    roctx = ctypes.CDLL(path)
    roctx.roctxRangePushA(os.path.basename(path).encode())
    roctx.roctxRangePop()
