"""Starts a forked and a spawned worker before using CUDA. Each launches 100 kernels."""

import multiprocessing

import torch


def work() -> None:
    tensor = torch.empty(8, device="cuda")
    for _ in range(100):
        tensor.neg_()
    torch.cuda.synchronize()


if __name__ == "__main__":
    workers = [
        multiprocessing.get_context(method).Process(target=work) for method in ("fork", "spawn")
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
