"""A network of your own: each device attends to the others near the UAV."""

from torch import nn


class Attention(nn.Module):
    def __init__(self, inputs, width, outputs):
        super().__init__()
        self.embed, self.project = nn.Linear(inputs, width), nn.Linear(width, 3 * width)
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs))
        self.scale = width**-0.5

    def forward(self, features, share):
        """From [row, device, inputs] and each device's weight [row, 1, device] to [row, device, outputs]."""
        hidden = self.embed(features).relu()
        query, key, value = self.project(hidden).chunk(3, -1)
        attention = (query @ key.mT * self.scale + (share + 1e-9).log()).softmax(-1)
        return self.head(hidden + attention @ value)
