"""simulate → fit → evaluate, for one block of the regression study."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from depbayes.arrays import Floats
from depbayes.studies.blocks import CHUNK, Arrays, Block
from depbayes.studies.own_methods import Attempts, is_estimator, load_callable, new_estimator
from depbayes.studies.regression.methods import METHODS, Batch, Predictor, Training
from depbayes.studies.regression.run import RegressionRun
from depbayes.studies.scores import as_scores
from depbayes.var.process import CrossProducts, regressors
from depbayes.var.rules import Density, LinearRule


def load(text: str) -> RegressionRun:
    return RegressionRun.model_validate_json(text)


def specify(run: RegressionRun) -> RegressionRun:
    """A regression run leaves nothing to work out beforehand."""
    return run


def simulate(run: RegressionRun, block: Block) -> Arrays:
    """One path a replicate, whose first n rows are the training sample of size n."""

    def draw(chunk: int, _: Arrays) -> Arrays:
        process = run.process
        if run.scenario.truth == "prior":
            process = replace(
                process, coefficients=run.prior.draw(run.stream("truth", chunk), CHUNK)
            )
        paths = run.paths(process, chunk, CHUNK)
        truth = np.broadcast_to(process.coefficients, (CHUNK, *process.coefficients.shape[-2:]))
        return {"paths": paths, "truth": truth}

    return block.map(draw)


def fit(run: RegressionRun, mode: str, block: Block, samples: Arrays) -> Arrays:
    """The intercept and slopes of each linear method, ``(replicates, sizes, q)``."""
    sizes = run.scenario.sizes

    def fit_chunk(_: int, part: Arrays) -> Arrays:
        paths = part["paths"]
        continues = run.scenario.regime == "continuation"
        batch = Batch(
            CrossProducts.of(paths, run.order, sizes),
            run.prior,
            run.process.noise_cov if mode == "known" else None,
            regressors(paths, run.order)[:, sizes]
            if continues
            else np.eye(run.prior.mean.shape[1])[0],
        )
        rules = {
            name: linear(batch)
            for name in run.methods(mode)
            if name in METHODS and (linear := METHODS[name].linear)
        }
        return {name: np.dstack([rule.intercept, rule.slopes]) for name, rule in rules.items()}

    return block.map(fit_chunk, samples)


def evaluate(run: RegressionRun, mode: str, block: Block, samples: Arrays, fits: Arrays) -> Arrays:
    """Each method's exact risk and test-sample MSE.

    A method that is not linear leaves nothing to store, so it is fitted here as well.
    """
    attempts, methods = Attempts(), run.methods(mode)

    def evaluate_chunk(chunk: int, part: Arrays) -> Arrays:
        test = test_density(run, part["paths"], part["truth"])
        noise = replace(run.process, noise_cov=test.cov).draw_noise(
            run.stream("test", chunk), (len(part["paths"]), run.scenario.test_points)
        )
        drawn = Density.of_sample(noise[:, None])
        sample = Density(test.mean + drawn.mean, drawn.cov)
        losses = []
        for name in methods:
            if name in fits:
                rule = LinearRule(part[name][..., 0], part[name][..., 1:])
                losses.append([rule.risk(test), rule.risk(sample)])
            else:
                one = _OneByOne(run, mode, name, attempts)
                losses.append(one.losses(chunk, part["paths"], test, noise))
        exact, sampled = np.moveaxis(np.array(losses), 0, 2)
        return {"exact": exact, "sampled": sampled}

    return as_scores(block.map(evaluate_chunk, samples | fits), methods, attempts.errors)


def test_density(run: RegressionRun, paths: Floats, truth: Floats) -> Density:
    """The moments of the test point; its mean is ``(replicates, sizes, q)``."""
    process, sizes = run.process, run.scenario.sizes
    mean, cov = truth[:, None, :, 0], process.noise_cov
    if run.scenario.regime == "continuation":
        mean = regressors(paths, process.order)[:, sizes] @ truth.mT
    elif run.scenario.regime == "stationary":
        mean, cov = process.stationary_moments()
    return Density(np.broadcast_to(mean, (len(paths), len(sizes), process.dimension)), cov)


class _OneByOne:
    """A method that is fitted to one replicate at a time and need not be linear."""

    def __init__(self, run: RegressionRun, mode: str, name: str, attempts: Attempts) -> None:
        self.run, self.mode, self.name, self.attempts = run, mode, name, attempts
        self.method = self._load()

    def losses(self, chunk: int, paths: Floats, test: Density, noise: Floats) -> list[Floats]:
        """The risk, with y integrated out given each test x, and the test-sample MSE."""
        best = test.regression()
        risk, mse = np.array(best.risk(test)), np.empty(test.mean.shape[:2])
        for replicate, point in np.ndindex(mse.shape):
            at = replicate, point
            x, y = np.hsplit(test.mean[at] + noise[replicate], [-1])
            series = paths[replicate, : self.run.scenario.sizes[point]]
            predicted = self._predict(chunk * CHUNK + replicate, series, x)
            risk[at] += np.mean((predicted - best.intercept[at] - x @ best.slopes[at]) ** 2)
            mse[at] = np.mean((predicted - y[:, 0]) ** 2)
        return [risk, mse]

    def _predict(self, replicate: int, series: Floats, x: Floats) -> Floats:
        run = self.run
        rng = run.stream("method", self.name, replicate, len(series))
        # Copies, so that a method that works in place cannot spoil another's draws.
        known = run.process.noise_cov.copy() if self.mode == "known" else None
        training = Training(series.copy(), run.order, run.scenario.regime, known, rng)
        return self.attempts.run(self.name, lambda: self.method(training)(x.copy()), rng, (len(x),))

    def _load(self) -> Callable[[Training], Predictor]:
        if self.name in METHODS and (general := METHODS[self.name].general):
            return general
        own = self.run.scenario.own_methods[self.name]
        found = load_callable(own.call, self.run.home)
        if not is_estimator(found):
            return partial(found, **own.options)
        return lambda training: (
            new_estimator(found, own.options, training.rng).fit(training.x, training.y).predict
        )
