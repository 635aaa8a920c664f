"""Makes NCCL calls through PyTorch, as a job of one rank."""

import torch
import torch.distributed as dist

dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
floats = torch.ones(1000, device="cuda")
halves = torch.ones(300, device="cuda", dtype=torch.bfloat16)
for _ in range(3):
    dist.all_reduce(floats)
dist.all_gather_into_tensor(torch.empty_like(halves), halves)
dist.broadcast(floats, 0)
print(int(floats.sum().item()))
dist.destroy_process_group()
