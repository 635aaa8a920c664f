"""Works in Python and shows how it was run. With --launch it starts two more, as torchrun does."""

import subprocess
import sys
import time


def train() -> None:
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def rest() -> None:
    time.sleep(0.3)


if "--launch" in sys.argv:
    workers = [subprocess.Popen([sys.executable, __file__], env={"RANK": rank}) for rank in "01"]
    sys.exit(max(worker.wait() for worker in workers))
train()
rest()
sys.stdout.write(f"{__name__} {sys.argv[1:]} {sys.gettrace()} {sys.getprofile()}\n")
sys.exit(3)
