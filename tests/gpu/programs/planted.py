"""Usage: planted.py loader|item|none. A training loop with that fault in it."""

import sys
import time

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

FAULT, WIDTH, ROWS, STEPS = sys.argv[1], 2048, 8192, 150


class Batches(Dataset[torch.Tensor]):
    def __len__(self) -> int:
        return STEPS

    def __getitem__(self, index: int) -> torch.Tensor:
        if FAULT == "loader":
            time.sleep(0.04)  # loader
        return torch.full((WIDTH,), float(index % 7))


def main() -> None:
    layers = nn.ModuleList(nn.Linear(WIDTH, WIDTH, device="cuda") for _ in range(4))
    optimizer = torch.optim.SGD(layers.parameters(), lr=1e-6)
    torch.set_float32_matmul_precision("high")
    for batch in DataLoader(Batches(), pin_memory=True):
        with torch.cuda.nvtx.range("step"):
            hidden = batch.cuda(non_blocking=True).expand(ROWS, WIDTH)
            for layer in layers:
                hidden = layer(layer(layer(hidden).relu()).relu()).relu()
                if FAULT == "item":
                    hidden.mean().item()  # item
            optimizer.zero_grad()
            hidden.mean().backward()
            optimizer.step()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
