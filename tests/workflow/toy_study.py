"""A whole study in one module, with no Σ: estimating the mean of n normal values, which is 0."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from depbayes import montecarlo
from depbayes.montecarlo import (
    CHUNK,
    Cost,
    Evaluation,
    Measure,
    Method,
    Name,
    Scenario,
    Study,
    StudyConfig,
    averages,
    by_scenario,
    claim,
    contrast,
    summary,
    sweep_figure,
)

TEXTS = {
    "heading": "A toy",
    "introduction": ["Mean or median?"],
    "captions": {"toy_sweep": "The squared error.", "toy_measure": "A further measure."},
}


class ToyScenario(Scenario):
    n: int = 10


class Config(StudyConfig):
    scenarios: dict[Name, ToyScenario]


@dataclass(frozen=True)
class Normal:
    run: "Run"

    def simulate(self, chunk, log):
        values = self.run.stream(chunk.number).normal(size=(CHUNK, self.run.scenario.n))
        return {"values": values[: chunk.size]}

    def test_set(self, drawn, chunk):
        return np.zeros((chunk.size, 1))


@dataclass(frozen=True)
class Estimate:
    value: np.ndarray

    def score(self, test, log):
        loss = (self.value - test) ** 2
        return Evaluation(loss, loss, lambda point: {"y": test, "predicted": self.value})


def estimate(statistic, values):
    return Estimate(statistic(values, axis=1, keepdims=True))


class Run(montecarlo.Run):
    METHODS = {
        "mean": Method(partial(estimate, np.mean), "Mean"),
        "median": Method(partial(estimate, np.median), "Median"),
    }
    MEASURES = {"bias": Measure(lambda y, predicted: (predicted - y)[:, 0], "Bias", ideal=0)}
    LOSSES = {"risk": "Risk", "squared_error": "Squared error"}

    scenario: ToyScenario

    @property
    def process(self):
        return Normal(self)

    def sample(self, mode, drawn, chunk):
        return drawn["values"]

    @property
    def points(self):
        return [self.scenario.n]

    @property
    def cost(self):
        return Cost(stored=self.scenario.n, working=self.scenario.n, seconds=1e-6)


def table_names(runs):
    return ["toy_averages"]


def tables(results):
    return {"toy_averages": pd.concat(averages(summary(each, ""), each) for each in results)}


def figures(runs):
    return [sweep_figure(first, "Risk") for first, *_ in by_scenario(runs).values()]


def claims(results):
    gap = contrast(results[-1], {("mean", ""): 1, ("median", ""): -1})
    yield claim("efficiency", "The mean is the better.", "risks", results[-1:], gap.is_negative())


STUDY = Study(
    Config, Run, TEXTS, table_names=table_names, tables=tables, figures=figures, claims=claims
)
