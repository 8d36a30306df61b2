"""The West German data E1 of Lütkepohl's "New Introduction to Multiple Time Series Analysis".

They are the Deutsche Bundesbank's, and come in the statsmodels wheel.
"""

from importlib.resources import files

import numpy as np
import pandas as pd


def west_german_levels():
    """Investment, income and consumption, 1960Q1 to 1982Q4."""
    text = files("statsmodels").joinpath("tsa/vector_ar/tests/results/e1.dat").read_text()
    values = np.array(text.split("cons")[-1].split(), dtype=float).reshape(-1, 3)
    quarters = pd.period_range("1960Q1", periods=len(values), freq="Q")
    return pd.DataFrame(values, quarters, ["invest", "income", "cons"])
