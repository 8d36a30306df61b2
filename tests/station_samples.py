"""Stations drawn from the model, for the tests of fitting, classifying and designing."""

import numpy as np
import pandas as pd

from depbayes.spatial.correlation import Matern
from depbayes.spatial.field import Field, simulate_field
from depbayes.spatial.network import Network
from depbayes.spatial.reml import Known
from depbayes.stations.model.fitting import Sites, fit_model

CORRELATION = Matern(0.3, 0.5, 0.1)
FIXED = {"range": 0.3, "smoothness": 0.5, "nugget": 0.1}


def ar1(times, phi=0.5):
    return phi ** np.abs(np.subtract.outer(range(times), range(times)))


def separated(times, delta, classes=2, covariates=1):
    """A field whose neighbouring classes are ``delta`` apart."""
    cov = ar1(times)
    step = delta * np.linalg.cholesky(cov) @ np.ones(times) / np.sqrt(times)
    coefficients = np.zeros((classes, covariates, times))
    coefficients[:, 0] = np.arange(classes)[:, None] * step
    coefficients[:, 1:] = 0.5
    return Field(coefficients.reshape(-1, times), cov)


def scattered(rng, size, classes=2, correlation=CORRELATION, covariates=1):
    """Stations anywhere in the unit square, with classes that have nothing to do with place."""
    rows = np.column_stack([np.ones(size), rng.normal(size=(size, covariates - 1))])
    labels = rng.permutation(size) % classes
    return Network(rng.random((size, 2)), labels, correlation, rows if covariates > 1 else None)


def halves(side, correlation):
    coordinates = np.array([(x, y) for x in range(side) for y in range(side)], dtype=float)
    return Network(coordinates, (coordinates[:, 0] >= side / 2).astype(int), correlation)


def measured(rng, network, times, delta):
    covariates = network.design.shape[1] // network.classes
    field = separated(times, delta, network.classes, covariates)
    series = simulate_field(network, field, rng, 1)[0]
    return Sites(network.coordinates, series, network.covariates)


def fit_known(network, sites, structure="unstructured"):
    """The model with the network's own correlation taken as known."""
    return fit_model(sites, network.labels, Known(**vars(network.correlation)), structure)


def station_frame(seed, size=40, times=4, delta=2.0, classes=2):
    """X with the columns x, y, t1, …, indexed by ids with leading zeros, and y of text."""
    rng = np.random.default_rng(seed)
    network = scattered(rng, size, classes)
    values = np.hstack([network.coordinates, measured(rng, network, times, delta).series])
    names = ["x", "y", *(f"t{time + 1}" for time in range(times))]
    X = pd.DataFrame(values, pd.Index([f"{7 * row:04d}" for row in range(size)], name="id"), names)
    return X, pd.Series(np.array(["dry", "wet", "wild"])[network.labels], X.index, name="zone")


def rain_gauges(size=40, unlabelled=10, seed=0):
    """A file's rows: inland Spain, with a wet west and a dry east."""
    rng = np.random.default_rng(seed)
    east, north = rng.random((2, size))
    frame = pd.DataFrame(
        {"lon": -6 + 4 * east, "lat": 38 + 4 * north, "zone": np.where(east < 0.5, "wet", "dry")},
        pd.Index([f"{7 * row:04d}" for row in range(size)], name="station"),
    )
    frame.iloc[:unlabelled, 2] = None
    rain = np.exp(4.5 - east[:, None] + 0.15 * rng.normal(size=(size, 3)))
    return frame.assign(t1=rain[:, 0], t2=rain[:, 1], t3=rain[:, 2]).round(4)


def in_metres(frame):
    """With planar x and y, as in a zone of UTM, in place of lon and lat."""
    planar = frame.assign(lon=5e5 + 85e3 * (frame["lon"] + 3), lat=111e3 * frame["lat"])
    return planar.rename(columns={"lon": "x", "lat": "y"})


def field_pixels(seed, fields, side=3, times=4, delta=2.0):
    """X, y and the field of each pixel: squares of pixels that differ little, far apart."""
    rng = np.random.default_rng(seed)
    number = np.repeat(np.arange(fields), side**2)
    corners = np.column_stack(np.divmod(rng.choice(2500, fields, replace=False), 50))
    offsets = np.tile(np.column_stack(np.divmod(np.arange(side**2), side)), (fields, 1))
    series = rng.normal(size=(fields, times)) + np.arange(fields)[:, None] % 2 * delta / times**0.5
    series = series[number] + 0.3 * rng.normal(size=(len(number), times))
    places = 10.0 * (10 * side * corners[number] + offsets)
    X = pd.DataFrame(np.hstack([places, series]))
    X.columns = ["x", "y", *(f"t{time + 1}" for time in range(times))]
    return X, pd.Series(np.array(["maize", "wheat"])[number % 2]), number
