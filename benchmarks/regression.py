"""The optimal Bayesian regression, against statsmodels and the dense posterior."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from statsmodels.tsa.vector_ar.util import varsim
from statsmodels.tsa.vector_ar.var_model import VAR

from benchmarks.timing import best_seconds, duration, show_ratio
from depbayes.jobs.config import Source
from depbayes.jobs.paths import project_folder
from depbayes.jobs.planner import Planner
from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import Block
from depbayes.var.posterior import GaussianPrior, posterior
from depbayes.var.process import CrossProducts, VARProcess, regressors


def paper_run(**protocol):
    project = project_folder()
    source = Source([project / "config" / "config.yaml"], [f"regression={protocol}", "sgts=null"])
    return Planner(source, project, project).plan({}).entries[1].run.load()


def dense_posterior(z, series, prior, noise_cov):
    """(18) by one Cholesky solve: the mean, and the factor of its precision."""
    inverse, weights = np.linalg.inv(noise_cov), np.repeat(1 / np.diag(prior.cov), len(noise_cov))
    precision = np.kron(z.T @ z, inverse)
    precision[np.diag_indices_from(precision)] += weights
    factor = cho_factor(precision.T, overwrite_a=True, check_finite=False)
    right = weights * prior.mean.ravel("F") + (inverse @ series.T @ z).ravel("F")
    return cho_solve(factor, right, check_finite=False), factor


def peer_rule(series, prior):
    fitted = VAR(np.vstack([np.zeros((2, 3)), series])).fit(2)
    mean, factor = dense_posterior(fitted.endog_lagged, series, prior, fitted.sigma_u)
    cov = fitted.sigma_u + cho_solve(factor, np.eye(len(mean), 3))[:3]
    slopes = np.linalg.solve(cov[:2, :2], cov[:2, 2])
    return [mean[2] - slopes @ mean[:2], *slopes]


def simulate_and_fit():
    """Both sides draw one path a replicate, and fit it at each of the nine sizes."""
    run, block, loops = paper_run(methods=["obr"]), Block(0, 2000), 20
    process, sizes, rng = run.var, run.scenario.sizes, np.random.default_rng(0)
    lags = np.stack(np.split(process.coefficients[:, 1:], 2, axis=1))

    def ours():
        draws = (chain.simulate(run, chunk) for chunk in block.chunks)
        return [
            (draw.arrays["paths"], chain.fit(run, "estimated", draw)["obr"].rule.rule)
            for draw in draws
        ]

    def theirs():
        for _ in range(loops):
            path = varsim(lags, None, process.noise_cov, steps=sizes[-1] + 2, rng=rng)[2:]
            for size in sizes:
                peer_rule(path[:size], run.prior)

    paths, rule = ours()[0]
    fitted = np.column_stack([rule.intercept[0], rule.slopes[0]])
    np.testing.assert_allclose(fitted, [peer_rule(paths[0, :n], run.prior) for n in sizes])
    mine, peer, floor = best_seconds(
        ours, theirs, lambda: rng.standard_normal((len(block), *paths.shape[1:]))
    )
    fits = len(block) * len(sizes)
    show_ratio("Simulate and fit, per (replicate, n)", mine / fits, peer / (loops * len(sizes)))
    print(f"  Drawing the normals alone: {duration(floor / fits)}")


def wide_problem(q, p, n):
    rng = np.random.default_rng(1)
    root = rng.normal(size=(q, 2 * q))
    process = VARProcess(rng.normal(0, 0.2 / np.sqrt(q * p), (q, 1 + p * q)), root @ root.T / q)
    prior = GaussianPrior(np.zeros((q, 1 + p * q)), 0.1 * np.eye(1 + p * q))
    return process.simulate(rng, n, 1)[0], prior, process.noise_cov


def one_posterior():
    series, prior, noise_cov = wide_problem(30, 4, 500)

    def ours():
        return [posterior(CrossProducts.of(series, 4), prior, noise_cov) for _ in range(50)]

    def theirs():
        return dense_posterior(regressors(series, 4)[:-1], series, prior, noise_cov)[0]

    np.testing.assert_allclose(ours()[0].mean.ravel("F"), theirs(), atol=1e-10)
    mine, peer = best_seconds(ours, theirs)
    show_ratio("One posterior at q = 30, p = 4, n = 500", mine / 50, peer)


if __name__ == "__main__":
    simulate_and_fit()
    one_posterior()
