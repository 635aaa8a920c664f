"""A launch-bound PyTorch training loop: a small transformer on random tokens."""

import argparse
import itertools
import time
from collections.abc import Iterator

import torch
from torch import nn

VOCABULARY, WIDTH, LAYERS, BATCH, TOKENS = 1000, 256, 6, 8, 64


def train() -> Iterator[float]:
    """Takes steps for as long as it is asked to, and yields the seconds that each took."""
    torch.manual_seed(0)
    layers = [
        nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True) for _ in range(LAYERS)
    ]
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, WIDTH), *layers, nn.Linear(WIDTH, VOCABULARY)
    ).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    while True:
        start = time.perf_counter()
        with torch.cuda.nvtx.range("step"):
            tokens = torch.randint(VOCABULARY, (BATCH, TOKENS)).cuda()
            with torch.cuda.nvtx.range("forward"):
                loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
            with torch.cuda.nvtx.range("backward"):
                optimizer.zero_grad()
                loss.backward()
            with torch.cuda.nvtx.range("optimizer"):
                optimizer.step()
            loss.item()
        yield time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    times = list(itertools.islice(train(), parser.parse_args().steps))
    print(f"{len(times)} steps in {sum(times):.2f} s")
