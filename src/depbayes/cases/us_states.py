"""The 48 contiguous US states: log income per head, and whether each is in the South."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from depbayes.errors import InputError

CREDIT = (
    "Income per head is from the US Bureau of Economic Analysis, as distributed with libpysal"
    " (BSD 3-clause licence). Each state stands at its centroid, its series is the log income in"
    " 1929, 1939, …, 2009, and its class is whether it is in the Census Bureau's South."
)
_SOUTH = ("S Atl", "E S Cen", "W S Cen")
_YEARS = [str(year) for year in range(1929, 2010, 10)]


def us_states() -> pd.DataFrame:
    """``lon``, ``lat``, ``region`` ("South" or "other") and nine years, indexed by ``state``."""
    # The files are found without importing libpysal, which may look for examples online.
    package = find_spec("libpysal")
    if package is None or package.origin is None:
        raise InputError("The US states come with libpysal. Install the extra `depbayes[cases]`.")
    import geopandas  # a dependency of libpysal

    folder = Path(package.origin).parent / "examples" / "us_income"
    shapes = geopandas.read_file(folder / "us48.shp").set_index("STATE_NAME").sort_index()
    income = pd.read_csv(folder / "usjoin.csv", index_col="Name")[_YEARS]
    states = pd.DataFrame(
        {
            "lon": [shape.centroid.x for shape in shapes.geometry],
            "lat": [shape.centroid.y for shape in shapes.geometry],
            "region": np.where(shapes["SUB_REGION"].isin(_SOUTH), "South", "other"),
        },
        shapes.index.rename("state"),
    )
    return states.join(income.apply(np.log))
