"""Between two lines of input, uses known amounts of memory, disk, sleeps and CPU time."""

import os
import sys
import time

print()
sys.stdin.readline()
end = time.process_time() + 0.51
memory = b"x" * (64 << 20)
with open("file", "wb") as file:
    file.write(memoryview(memory)[: 4 << 20])
    os.fsync(file)
for _ in range(120):
    time.sleep(0.001)
while time.process_time() < end:
    pass
print()
sys.stdin.readline()
