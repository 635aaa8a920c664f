"""A launch-bound PyTorch training loop: a small transformer on random tokens."""

import argparse
import time

import torch
from torch import nn

VOCABULARY, WIDTH, LAYERS, BATCH, TOKENS = 1000, 256, 6, 8, 64


def train(steps: int) -> list[float]:
    """Returns the seconds that each step took."""
    torch.manual_seed(0)
    layers = [
        nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True) for _ in range(LAYERS)
    ]
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, WIDTH), *layers, nn.Linear(WIDTH, VOCABULARY)
    ).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    times = []
    for _ in range(steps):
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
            last_loss = loss.item()
        times.append(time.perf_counter() - start)
    print(f"loss after {steps} steps: {last_loss:.3f}")
    return times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    train(parser.parse_args().steps)
