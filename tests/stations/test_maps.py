import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection

from depbayes.stations.figures.maps import class_map, error_maps

STEPS = np.column_stack(np.divmod(np.arange(120), 12))
STATIONS = pd.DataFrame({"x": [500_010.0, 500_200], "y": 6_283_000.0, "class": ["a", "b"]})


def pixels(sides):
    return pd.DataFrame(STEPS @ sides + [500_000, 6_283_000], columns=["x", "y"])


def cells_in(axes):
    drawn = [each for each in axes.collections if isinstance(each, PolyCollection)]
    return np.array([path.vertices[:4] for each in drawn for path in each.get_paths()])


@pytest.mark.parametrize("sides", [[[30, 0], [0, 30]], [[30, 3], [-2, 20]]])
def test_pixels_are_drawn_as_cells_that_tile_the_map_with_coordinates_in_full(sides):
    marked = pixels(sides).assign(**{"class": "a", "probability": 0.9})
    figure = class_map(STATIONS, marked, "Classes", lonlat=False)
    cells = cells_in(figure.axes[0])
    assert cells.mean(axis=1) == pytest.approx(marked[["x", "y"]].to_numpy(), abs=1e-6)
    assert cells[0, [1, 3]] - cells[0, 0] == pytest.approx(np.array(sides))
    figure.draw_without_rendering()
    assert "6283100" in [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_scattered_points_are_not_drawn_as_cells():
    marked = pixels(30 * np.eye(2)) + np.random.default_rng(0).normal(0, 10, (120, 2))
    marked = marked.assign(**{"class": "a", "probability": 0.9})
    assert not len(cells_in(class_map(STATIONS, marked, "Classes", lonlat=False).axes[0]))


def test_the_error_has_a_colour_scale_of_its_own():
    error = np.linspace(0.01, 0.1, 120)
    rates = pixels(30 * np.eye(2)).assign(error=error, error_lower=error / 2, error_upper=5 * error)
    figure = error_maps(rates, STATIONS, lonlat=False, grid=False)
    assert [axes.collections[0].norm.vmax for axes in figure.axes[:3]] == [0.1, 0.05, 0.5]
    assert len(cells_in(figure.axes[0])) == 120
