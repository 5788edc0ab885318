"""Trains two layers with only as much GPU memory as the argument says, in MiB. Prints the peak that PyTorch used."""

import sys

import torch

torch.manual_seed(0)
torch.ones(8, 8, device="cuda").mm(torch.ones(8, 8, device="cuda"))
ballast = torch.empty(torch.cuda.mem_get_info()[0] - (int(sys.argv[1]) << 20), dtype=torch.uint8, device="cuda")
model = torch.nn.Sequential(torch.nn.Linear(2048, 2048), torch.nn.Linear(2048, 50257)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
rows, labels = torch.randn(8192, 2048, device="cuda"), torch.randint(50257, (8192,), device="cuda")
for _ in range(4):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(rows), labels)
    loss.backward()
    optimizer.step()
assert loss.item() < 11
print((torch.cuda.max_memory_reserved() - ballast.numel()) >> 20)
