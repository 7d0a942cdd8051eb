"""Sheets of twelve tags that share one flaw of light, printing or video, drawn afresh from a seed."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.model.artwork import dictionary_cells
from aprilcam.model.dictionaries import parse_dictionary

Levels = NDArray[np.float32]

COLUMNS, ROWS, PANEL_PX = 4, 3, 160
FINE = 3  # samples across a pixel
INK, PAPER, TABLE = 25.0, 215.0, 150.0


@dataclass
class _Panel:
    """One tag's part of the sheet. `x` and `y` are each sample's place, in cells from the tag's centre."""

    rng: np.random.Generator
    x: Levels
    y: Levels
    cells: NDArray[np.uint8]
    cell_px: float

    def printed(self, margin: float = 1.0, ground: float = TABLE, spread: float = 0.0) -> Levels:
        """`margin` is the paper round the artwork and `spread` how far the ink has run, both in cells."""
        half, cells = len(self.cells) / 2, np.pad(self.cells, 1, constant_values=1)
        white = np.ones(self.x.shape, np.uint8)
        for right in {-spread, spread}:
            for down in {-spread, spread}:
                rows = (self.y + down + half + 1).astype(int).clip(0, len(cells) - 1)
                white &= cells[rows, (self.x + right + half + 1).astype(int).clip(0, len(cells) - 1)]
        on_paper = np.maximum(abs(self.x), abs(self.y)) < half + margin
        return np.where(on_paper, np.where(white, PAPER, INK), ground).astype(np.float32)

    def along_any_direction(self) -> Levels:
        """The distance in cells from a line that crosses the tag."""
        angle, offset = self.rng.uniform(0, 2 * np.pi), self.rng.uniform(-0.3, 0.3) * len(self.cells)
        return np.asarray(self.x * np.cos(angle) + self.y * np.sin(angle) - offset, np.float32)

    def shaded(self, distance: Levels) -> Levels:
        """In shadow where `distance` is negative, behind an edge one to three pixels wide."""
        lit = (0.5 + distance * self.cell_px / self.rng.uniform(1, 3)).clip(0, 1)
        shade = self.rng.uniform(0.3, 0.5)
        return np.asarray(self.printed() * (shade + (1 - shade) * lit), np.float32)


def _glint(panel: _Panel) -> Levels:
    x, y = panel.rng.uniform(-0.25, 0.25, 2) * len(panel.cells)
    radius = panel.rng.uniform(0.06, 0.1) * len(panel.cells)
    spot = np.exp(-((panel.x - x) ** 2 + (panel.y - y) ** 2) / (2 * radius**2))
    return np.asarray(panel.printed() + panel.rng.uniform(180, 260) * spot, np.float32)


def _stripes(panel: _Panel) -> Levels:
    period = panel.rng.uniform(20, 50) / panel.cell_px
    return panel.shaded(abs(panel.along_any_direction() % period - period / 2) - period / 4)


def _dapples(panel: _Panel) -> Levels:
    waves = [np.sin(panel.along_any_direction() * panel.rng.uniform(0.5, 1.2)) for _ in range(4)]
    return panel.shaded(np.sum(waves, axis=0))


def _interlaced(panel: _Panel) -> Levels:
    """The tag moves between the even rows' exposure and the odd rows'."""
    right, down = (FINE * panel.rng.uniform((1, -1.5), (5, 1.5)) * panel.rng.choice([-1, 1])).astype(int)
    even, odd = (np.roll(panel.printed(), (sign * down, sign * right), (0, 1)) for sign in (-1, 1))
    return np.where(np.arange(len(even))[:, None] // FINE % 2, odd, even)


FLAWS: dict[str, Callable[[_Panel], Levels]] = {
    "none": _Panel.printed,
    "glint": _glint,
    "stripes": _stripes,
    "shadow-edge": lambda panel: panel.shaded(panel.along_any_direction()),
    "dapples": _dapples,
    "thin-margin": lambda panel: panel.printed(panel.rng.uniform(0.2, 0.4), panel.rng.uniform(20, 50)),
    "no-margin": lambda panel: panel.printed(0.0, panel.rng.uniform(70, 130)),
    "ink-spread": lambda panel: panel.printed(spread=panel.rng.uniform(0.08, 0.2)),
    "interlaced": _interlaced,
}


@dataclass(frozen=True)
class Sheet:
    gray: NDArray[np.uint8]
    corners: dict[int, NDArray[np.float64]]  # by id, as a tracker reports them


def draw_sheet(flaw: str, dictionary: str, seed: int, sides_px: tuple[float, float] = (44, 84)) -> Sheet:
    """640x480, with lens blur, noise and JPEG compression. `flaw` is one of FLAWS."""
    rng, kind = np.random.default_rng(seed), parse_dictionary(dictionary)
    places = ((np.arange(PANEL_PX * FINE) + 0.5) / FINE - 0.5).astype(np.float32)
    panels, corners = [], {}
    for index, number in enumerate(rng.choice(kind.size, COLUMNS * ROWS, replace=False).tolist()):
        cells = dictionary_cells(dictionary)[number]
        centre = complex(*rng.uniform(-4, 4, 2) + PANEL_PX / 2)
        cell = complex(rng.uniform(*sides_px) / len(cells) * np.exp(2j * np.pi * rng.random()))
        grid = (places + 1j * places[:, None] - centre) / cell
        levels = FLAWS[flaw](
            _Panel(rng, grid.real.astype(np.float32), grid.imag.astype(np.float32), cells, abs(cell))
        )
        panel = cv2.resize(levels, (PANEL_PX, PANEL_PX), interpolation=cv2.INTER_AREA)
        # The lens blurs each field of an interlaced picture by itself, so it cannot mix their rows.
        panels.append(cv2.GaussianBlur(panel, (5, 1 if flaw == "interlaced" else 5), rng.uniform(0.5, 0.9)))
        unit = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])[[1, 0, 3, 2] if kind.mirrored else slice(None)]
        origin = PANEL_PX * complex(index % COLUMNS, index // COLUMNS)
        points = origin + centre + cell * kind.cells_across / 2 * unit
        corners[number] = np.column_stack([points.real, points.imag])
    sheet = np.block([panels[start : start + COLUMNS] for start in range(0, len(panels), COLUMNS)])
    noisy = (sheet + rng.normal(0, 2, sheet.shape)).round().clip(0, 255).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 88])
    return Sheet(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)), corners)
