"""The series that a config names as `macrodata`, which come with statsmodels."""

from pathlib import Path

MACRODATA = "macrodata"
CONSUMPTION = {"target": "realcons", "columns": ["realinv", "realgdp"]}  # the task by default
CREDIT = (
    "United States quarterly data for 1959 to 2009, from the Federal Reserve Bank of St. Louis "
    "(FRED) and the Bureau of Labor Statistics, as compiled for statsmodels. Public domain."
)


def write_macrodata(folder: Path) -> Path:
    """As a file, so that it is read as a user's would be."""
    from statsmodels.datasets import macrodata

    from depbayes.files.writing import write_csv

    write_csv(macrodata.load_pandas().data, path := folder / "macrodata.csv")
    return path
