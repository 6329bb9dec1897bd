"""Kernel descriptors of image patches (Bo, Ren and Fox, 2010).

A patch is Σ m(z)·φ(a(z)) ⊗ φ(z) over its pixels z, where a is a pixel attribute, m a weight, and φ the
feature map of a Gaussian kernel on a fixed grid. The joint grid's Gram matrix is a Kronecker product, so
its principal components are products of the factors' own. They depend on no data.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding, pad

PATCH, STRIDE, DIMENSIONS = 16, 8, 200
# Attributes are coded in a byte, so that φ is a table look-up.
LEVELS = 256
# Components of φ(a) at a time: so few that an image of them stays in a CPU's caches.
GROUP = 24


class Factor(NamedTuple):
    """One Gaussian kernel: φ of each possible value, and the grid's eigenvalue for each column of φ."""

    table: Tensor
    eigenvalues: Tensor


class PixelAttributes(NamedTuple):
    codes: list[Tensor]  # (n, height, width) each, one for each factor
    weight: Tensor | None  # None weighs all pixels alike


class Components(NamedTuple):
    tables: list[Tensor]  # (256, r), one for each factor; their product is r components of φ(a)
    kept: Tensor  # (3, dimensions): the vertical, horizontal and attribute component of each dimension


def _factor(values: Tensor, grid: Tensor, gamma: float, eigenvectors: Tensor | None = None) -> Factor:
    gram, responses = (torch.exp(-gamma * torch.cdist(points, grid) ** 2) for points in (grid, values))
    if eigenvectors is None:
        eigenvectors = torch.linalg.eigh(gram).eigenvectors
    eigenvalues = (eigenvectors * (gram @ eigenvectors)).sum(0)
    return Factor(responses @ eigenvectors / eigenvalues.sqrt(), eigenvalues)


def _unit_interval(count: int) -> Tensor:
    return torch.linspace(0, 1, count, dtype=torch.float64)[:, None]


def _circle(count: int, frequency: int = 1) -> Tensor:
    angles = torch.arange(count, dtype=torch.float64) * (2 * math.pi * frequency / count)
    return torch.stack([angles.cos(), angles.sin()], dim=1)


# Where eigenvalues repeat, the eigenvectors are written out: a solver's choice would differ between machines.
def _orientation_factors() -> list[Factor]:
    waves = torch.cat([_circle(25, 0)[:, :1], *(_circle(25, frequency) for frequency in range(1, 13))], dim=1)
    return [_factor(_circle(LEVELS), _circle(25), 5, waves / waves.norm(dim=0))]


def _colour_factors() -> list[Factor]:
    return [_factor(_unit_interval(LEVELS), _unit_interval(5), 4)] * 3


def _pattern_factors() -> list[Factor]:
    bit = _factor(_unit_interval(2), _unit_interval(2), 2)
    return [Factor(*(reduce(torch.kron, [part.contiguous()] * 8) for part in bit))]


def _neighbourhoods(pixels: Tensor) -> Tensor:
    """The grey levels of each pixel's 3×3 neighbourhood, in reading order: (9, n, height, width)."""
    grey = pad(pixels @ pixels.new_tensor([77, 150, 29]), (1, 1, 1, 1), mode="replicate")  # whole numbers
    height, width = pixels.shape[1:3]
    shifted = [grey[:, row : row + height, col : col + width] for row in range(3) for col in range(3)]
    return torch.stack(shifted) / 2**16


def _gradients(pixels: Tensor) -> PixelAttributes:
    around = _neighbourhoods(pixels)
    across, down = around[5] - around[3], around[7] - around[1]
    orientation = (torch.atan2(down, across) * (LEVELS / (2 * math.pi))).round().long() % LEVELS
    return PixelAttributes([orientation], torch.hypot(across, down))


def _colours(pixels: Tensor) -> PixelAttributes:
    return PixelAttributes(list(pixels.long().unbind(-1)), None)


def _normalised_colours(pixels: Tensor) -> PixelAttributes:
    lifted = pixels.long() + 1  # black has no hue, and counts as grey
    return _colours((LEVELS - 1) * lifted // lifted.sum(-1, keepdim=True))


def _patterns(pixels: Tensor) -> PixelAttributes:
    around = _neighbourhoods(pixels)
    bits = pixels.new_tensor([1, 2, 4, 8, 0, 16, 32, 64, 128]).view(9, 1, 1, 1)
    deviation = (around - around.mean(0)).square().mean(0).sqrt()
    return PixelAttributes([((around > around[4]) * bits).sum(0).long()], deviation)


KINDS: dict[str, tuple[Callable[[Tensor], PixelAttributes], Callable[[], list[Factor]]]] = {
    "gradient": (_gradients, _orientation_factors),
    "colour": (_colours, _colour_factors),
    "normalised_colour": (_normalised_colours, _colour_factors),
    "lbp": (_patterns, _pattern_factors),
}
# Added to a patch's Σ m², so that the noise of a flat patch is not scaled up to look like an edge.
FLAT = 0.05


@dataclass(frozen=True)
class MatchKernel:
    """One kind of descriptor: pixels (n, height, width, 3) from 0 to 255 -> (n, rows, columns, 200)."""

    attributes: Callable[[Tensor], PixelAttributes]
    places: Tensor  # (16, 5): φ along either side of a patch
    groups: list[Components]

    @classmethod
    def of(cls, kind: str, device: torch.device, dtype: torch.dtype) -> "MatchKernel":
        attributes, make_factors = KINDS[kind]
        factors, place = make_factors(), _factor(_unit_interval(PATCH), _unit_interval(5), 3)
        spectrum = reduce(torch.kron, [factor.eigenvalues for factor in (place, place, *factors)])
        # Rounding lets equal eigenvalues tie, in the same way everywhere.
        leading = spectrum.log().round(decimals=6).argsort(descending=True, stable=True)[:DIMENSIONS]
        sizes = [len(factor.eigenvalues) for factor in factors]
        down, across, attribute = torch.unravel_index(leading, (5, 5, math.prod(sizes)))
        groups = []
        for used in attribute.unique().split(GROUP):
            columns = torch.unravel_index(used, sizes)
            tables = [f.table[:, at].to(device, dtype) for f, at in zip(factors, columns, strict=True)]
            kept = torch.stack([down, across, torch.searchsorted(used, attribute.contiguous())])
            groups.append(Components(tables, kept[:, torch.isin(attribute, used)].to(device)))
        return cls(attributes, place.table.to(device, dtype), groups)

    def __call__(self, pixels: Tensor) -> Tensor:
        codes, weight = self.attributes(pixels)
        parts = []
        for tables, kept in self.groups:
            phi = reduce(Tensor.mul_, map(embedding, codes, tables))
            if weight is not None:
                phi.mul_(weight[..., None])
            down, across, attribute = kept
            parts.append(_patch_sums(phi, self.places)[..., down, across, attribute])
        descriptors = torch.cat(parts, dim=-1)
        if weight is None:
            return descriptors / PATCH**2
        energy = _patch_sums(weight[..., None].square(), weight.new_ones(PATCH, 1))
        return descriptors / (PATCH * (energy.flatten(3) + FLAT).sqrt())


def _patch_sums(maps: Tensor, filters: Tensor) -> Tensor:
    """A separable strided convolution: (n, height, width, r), (16, f) -> (n, rows, columns, f, f, r)."""
    count, height, width, depth = maps.shape
    by_rows = _window_sums(maps.reshape(count, height, -1), filters)
    both = _window_sums(by_rows.reshape(-1, width, depth), filters)
    return both.unflatten(0, by_rows.shape[:3]).transpose(2, 3)


def _window_sums(lines: Tensor, filters: Tensor) -> Tensor:
    """(n, length, r) -> (n, windows, f, r). A window is two strides long, so no pixel need be copied."""
    strides = lines.unflatten(1, (-1, STRIDE))
    first, second = (torch.cat(filters.split(STRIDE), dim=1).T @ strides).chunk(2, dim=2)
    return first[:, :-1] + second[:, 1:]
