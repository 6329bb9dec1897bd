"""Families of tasks from textbook formulas, of very different scales. They need no download."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy import special
from scipy.stats import qmc

from zsl.data.sets.tasks import Columns, Family, Model, Source, Task
from zsl.errors import ZslError, listed

GRAVITY, DRAG = 9.81, 0.25
TARGETS, ROWS = 20, 200
GRID_LEVELS, SCATTERED_TASKS = {1: 8, 2: 5, 3: 3}, {1: 8, 2: 25, 3: 27}

Range = tuple[float, float]


@dataclass(frozen=True)
class Formula:
    conditions: dict[str, Range]
    inputs: dict[str, Range]
    outputs: list[str]
    law: Callable[..., object]  # of the conditions, then the inputs: an array, or one for each output
    reach: Callable[..., float] | None = None  # of the conditions: a factor on the inputs' ranges


def _height(speed: float, angle: float, distance: np.ndarray) -> np.ndarray:
    """Of a projectile with a drag in proportion to its speed."""
    across, up = speed * np.cos(np.radians(angle)), speed * np.sin(np.radians(angle))
    return (up + GRAVITY / DRAG) * distance / across + GRAVITY / DRAG**2 * np.log1p(-DRAG * distance / across)


def _landing(speed: float, angle: float) -> float:
    lift = 1 + DRAG * speed * np.sin(np.radians(angle)) / GRAVITY
    return (
        speed * np.cos(np.radians(angle)) / DRAG * (1 + special.lambertw(-lift * np.exp(-lift)).real / lift)
    )


FORMULAS = {
    "projectile": Formula(
        {"speed": (10, 50), "angle": (20, 70)}, {"distance": (0, 1)}, ["height"], _height, _landing
    ),
    "diode": Formula(
        {"saturation": (1e-12, 1e-11), "temperature": (270, 370)},
        {"voltage": (0.3, 0.6)},
        ["current"],
        lambda saturation, temperature, voltage: saturation * np.expm1(11605 * voltage / (1.5 * temperature)),
    ),
    "morse": Formula(
        {"depth": (2e-19, 8e-19), "stiffness": (1e10, 2e10), "length": (1e-10, 1.3e-10)},
        {"separation": (0.9e-10, 4e-10)},
        ["energy"],
        lambda depth, stiffness, length, r: depth * (np.expm1(stiffness * (length - r)) ** 2 - 1),
    ),
    "diffusion": Formula(
        {"diffusivity": (1e-10, 2e-9)},
        {"depth": (0, 3e-3), "time": (600, 3600)},
        ["concentration"],
        lambda diffusivity, depth, time: special.erfc(depth / (2 * np.sqrt(diffusivity * time))),
    ),
    "filter": Formula(
        {"corner": (2e6, 8e6), "quality": (0.5, 1.5)},
        {"frequency": (1e5, 2e7)},
        ["gain", "phase"],
        lambda corner, quality, f: (
            -10 * np.log10((1 - (f / corner) ** 2) ** 2 + (f / corner / quality) ** 2),
            -np.arctan2(f / corner / quality, 1 - (f / corner) ** 2),
        ),
    ),
    "wave": Formula(
        {"wavenumber": (3, 6), "offset": (-5e3, 5e3)},
        {"position": (0, 1)},
        ["pressure"],
        lambda wavenumber, offset, x: 1e5 + offset * x + 2e4 * np.cos(wavenumber * x),
    ),
    "plume": Formula(
        {"spread": (0.1, 0.3), "stack": (10, 40)},
        {"downwind": (200, 800), "across": (-60, 60), "up": (0, 30), "wind": (2, 8), "rate": (1, 5)},
        ["concentration"],
        lambda spread, stack, x, y, z, wind, rate: (
            rate / (wind * (spread * x) ** 2) * np.exp(-(y**2 + (z - stack) ** 2) / (2 * (spread * x) ** 2))
        ),
    ),
}


def load_family(name: str, layout: str = "grid", noise: float = 0.0, seed: int = 0) -> Family:
    """Sources on a `grid` or `scattered`, and targets at random among them.

    `noise` adds a smooth random error to each source, as a share of the spread between the sources.
    """
    if name not in FORMULAS or layout not in ("grid", "scattered"):
        raise ZslError(
            f"Unknown family {name!r} or layout {layout!r}: use {listed(FORMULAS, 9)}; grid or scattered."
        )
    formula, random = FORMULAS[name], np.random.default_rng(seed)
    low, high = np.array(list(formula.conditions.values())).T
    width = len(low)
    if layout == "grid":
        places = np.array(list(product(np.linspace(0, 1, GRID_LEVELS[width]), repeat=width)))
        between = random.random((TARGETS, width))
    else:
        places = random.random((SCATTERED_TASKS[width], width))
        # Inside the sources' hull, where linear interpolation has an answer too.
        corners = places[[random.choice(len(places), width + 1, replace=False) for _ in range(TARGETS)]]
        between = np.einsum("tc,tcw->tw", random.dirichlet(np.ones(width + 1), TARGETS), corners)
    exact = [_exact_source(formula, condition) for condition in low + (high - low) * places]
    spread = noise * np.sqrt(np.var([source.y for source in exact], axis=0).mean(0))
    sources = [_disturbed(source, spread, random) for source in exact] if noise else exact
    targets: list[Task] = [_exact_source(formula, condition) for condition in low + (high - low) * between]
    columns = Columns(list(formula.conditions), list(formula.inputs), formula.outputs)
    return Family(f"{name} ({layout}, noise {noise:g})", columns, sources, targets)


def _outputs(formula: Formula, condition: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.atleast_2d(np.asarray(formula.law(*condition, *x.T))).T


def _exact_source(formula: Formula, condition: np.ndarray) -> Source:
    bounds = np.array(list(formula.inputs.values())) * (formula.reach(*condition) if formula.reach else 1.0)
    x = qmc.scale(qmc.Halton(len(bounds), scramble=False).random(ROWS), *bounds.T)
    model: Model = partial(_outputs, formula, condition)
    return Source(condition, x, model(x), model, bounds)


def _disturbed(source: Source, spread: np.ndarray, random: np.random.Generator) -> Source:
    waves = random.normal(size=(len(source.bounds), 8)) * 6 / np.diff(source.bounds) / len(source.bounds)
    phases, sizes = random.uniform(0, 2 * np.pi, 8), random.normal(size=(8, len(spread))) * spread / 2

    def model(x: np.ndarray) -> np.ndarray:
        return source.model(x) + np.cos(x @ waves + phases) @ sizes

    return Source(source.condition, source.x, model(source.x), model, source.bounds)
