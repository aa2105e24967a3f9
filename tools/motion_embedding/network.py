"""The embedding model: a short window of 2D joints to a unit vector."""

import torch
from torch import Tensor, nn

from tools.motion_embedding.skeleton import HIPS, JOINT_COUNT, SHOULDERS

SAMPLE_RATE_HZ = 20
SAMPLE_LAGS = (14, 10, 7, 4, 2, 0)
"""The age of each sample of a window, in sample periods."""


class MotionEmbedding(nn.Module):
    """Maps `windows` (batch, lag, joint, [x, y, confidence]), in any pixel scale, to unit vectors."""

    def __init__(self, lag_count: int = len(SAMPLE_LAGS), width: int = 352, output_size: int = 32) -> None:
        super().__init__()
        self.input_layer = nn.Linear(lag_count * (5 * JOINT_COUNT + 2), width)
        self.hidden_layers = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        self.output_layer = nn.Linear(width, output_size)

    def forward(self, windows: Tensor) -> Tensor:
        """Return the unit embedding of each of `windows` (batch, lag, joint, 3)."""
        points, confidences = windows[..., :2], windows[..., 2:]
        shoulders, hips = points[:, :, SHOULDERS], points[:, :, HIPS]
        trunk = torch.cat([shoulders, hips], dim=2)
        centres = trunk.mean(dim=2, keepdim=True)
        scale = ((trunk - centres).square().mean(dim=(1, 2, 3), keepdim=True) + 1e-9).sqrt()
        weights = (2 * confidences - 0.2).clamp(0, 1)
        shapes = weights * ((points - centres) / (3 * scale)).clamp(-4, 4)
        travel = ((centres - centres[:, -1:]) / (2 * scale)).clamp(-3, 3)
        # Deviations from the window's mean are normalised, so that a small movement counts like a large one.
        deviations = weights * (points - points.mean(dim=1, keepdim=True)) / scale
        deviations = deviations / (deviations.square().mean(dim=(1, 2, 3), keepdim=True) + 0.003).sqrt()
        features = (shapes, deviations / 2, 1 - weights, travel)
        hidden = self.input_layer(torch.cat([part.flatten(1) for part in features], dim=1))
        for layer in self.hidden_layers:
            hidden = hidden + layer(nn.functional.silu(hidden))
        return nn.functional.normalize(self.output_layer(nn.functional.silu(hidden)))
