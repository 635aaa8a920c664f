"""Computes for a while, has one function launch a kernel and wait for it, and computes again."""

import sys
import time

import torch


def compute() -> None:
    end = time.process_time() + 0.3
    while time.process_time() < end:
        pass


def launch_and_wait() -> None:
    with torch.cuda.nvtx.range("launch_and_wait"):
        torch.cuda._sleep(10**9)
        torch.cuda.synchronize()


torch.zeros(1, device="cuda")
compute()
launch_and_wait()
compute()
print(sys.argv[1:])
sys.exit(int(sys.argv[1]))
