"""PyTorch Geometric's side of benchmarks/graph_step.py. Prints the CPU milliseconds of a step."""

import sys
import time
from statistics import median

import numpy as np
import torch
from torch_geometric.nn import ResGatedGraphConv

torch.set_num_threads(1)
data = {name: torch.from_numpy(array) for name, array in np.load(sys.argv[1]).items()}
width, steps, rounds = map(int, sys.argv[2:])
x, y, edge_index, mask = (data[name] for name in ("x", "y", "edge_index", "train_mask"))
first, second = (ResGatedGraphConv(inputs, width, bias=False) for inputs in (x.shape[1], width))
head = torch.nn.Linear(width, int(y.max()) + 1)
optimizer = torch.optim.Adam(torch.nn.ModuleList([first, second, head]).parameters(), lr=0.01, fused=True)

seconds = []
for _ in range(rounds + 1):
    started = time.process_time()
    for _ in range(steps):
        optimizer.zero_grad()
        logits = head(second(first(x, edge_index).relu(), edge_index).relu())
        torch.nn.functional.cross_entropy(logits[mask], y[mask]).backward()
        optimizer.step()
    seconds.append(time.process_time() - started)
print(1000 * median(seconds[1:]) / steps)
