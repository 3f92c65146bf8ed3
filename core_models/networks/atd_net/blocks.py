"""The convolutional blocks: those of the baseline's published diagram, and the paper's ADown."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d


class Conv(nn.Sequential):
    """Convolution, batch norm and SiLU."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, activate: bool = True
    ) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            nn.SiLU() if activate else nn.Identity(),
        )


class Bottleneck(nn.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(Conv(channels, hidden, 3), Conv(hidden, channels, 3))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class C3k(nn.Module):
    """Two bottlenecks on half of the channels, with the other half passed across."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.deep = nn.Sequential(Conv(channels, half), Bottleneck(half, half), Bottleneck(half, half))
        self.across, self.merge = Conv(channels, half), Conv(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        return self.merge(torch.cat([self.deep(features), self.across(features)], 1))


class C3k2(nn.Module):
    """Split in two, refine the second part, and merge both parts with the refined one."""

    def __init__(self, inputs: int, outputs: int, part: int, deep: bool = False) -> None:
        super().__init__()
        self.split, self.merge = Conv(inputs, 2 * part), Conv(3 * part, outputs)
        self.refine = C3k(part) if deep else Bottleneck(part, part // 2)

    def forward(self, features: Tensor) -> Tensor:
        parts = self.split(features)
        return self.merge(torch.cat([parts, self.refine(parts[:, parts.shape[1] // 2 :])], 1))


class SPPF(nn.Module):
    """Spatial pyramid pooling: three 5×5 max pools in a row, each one's result kept."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.reduce, self.merge = Conv(channels, channels // 2), Conv(2 * channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        pyramid = [self.reduce(features)]
        for _ in range(3):
            pyramid.append(max_pool2d(pyramid[-1], 5, 1, 2))
        return self.merge(torch.cat(pyramid, 1))


class ADown(nn.Module):
    """Halves the map: smooth, then stride a 3×3 over half the channels and max-pool the others (section 4.1)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.semantic, self.salient = Conv(half, half, 3, 2), Conv(half, half)

    def forward(self, features: Tensor) -> Tensor:
        left, right = avg_pool2d(features, 2, 1).chunk(2, 1)
        return torch.cat([self.semantic(left), self.salient(max_pool2d(right, 3, 2, 1))], 1)
