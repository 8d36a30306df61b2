"""Whether each method's coverage and size are nominal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from scipy.special import betaincinv

from depbayes.montecarlo import Results, Row, contrast, finding
from depbayes.montecarlo.contrasts import each_point
from depbayes.montecarlo.findings import points_in_words
from depbayes.montecarlo.statements import Pair
from depbayes.montecarlo.verdicts import CONFIDENCE, Contrast
from depbayes.studies.estimation.run import Run


class Share(Contrast):
    """A share of independent replicates. At 0 or 1 its standard error is 0, but it is not sure."""

    def interval(self, tests: int = 1) -> tuple[float, float]:
        """Clopper and Pearson's, with Bonferroni's correction for the ``tests``."""
        tail, hits = (1 - CONFIDENCE) / (2 * tests), round(self.estimate * self.replicates, 6)
        misses = self.replicates - hits
        lower = float(betaincinv(hits, misses + 1, tail)) if hits else 0.0
        return lower, float(betaincinv(hits + 1, misses, 1 - tail)) if misses else 1.0


def findings(everything: Sequence[Results[Run]]) -> Iterator[Row]:
    for results in everything:
        run, margin = results.run, results.run.alpha / 2
        for pair in results.pairs if "coverage" in run.measure_labels else ():
            yield from _within(results, pair, "coverage", run.scenario.level, margin, True)
        for pair in results.pairs if "rejection" in run.measure_labels else ():
            ideals = run.ideals("rejection", results, [pair])
            yield from _within(results, pair, "rejection", run.alpha, margin, ideals == run.alpha)
            yield from _within(results, pair, "rejection", 0, 3 * margin, ideals == 0)


def _within(
    results: Results[Run], pair: Pair, measure: str, ideal: float, margin: float, where: Any
) -> Iterator[Row]:
    """Nominal means that the rate of errors is between half and 1.5 times what it should be.

    Inside the null of a one-sided test, it may be lower.
    """
    key, (method, mode) = results.keys[measure], pair
    judged = results.applies(*pair, key) & where
    points = {name: pick for name, pick in each_point(results.run).items() if pick @ judged}
    if not points:
        return
    found = contrast(results, {pair: 1}, key, points=points)
    if len(points) == 1 or found.se == 0:
        found = Share(**vars(found))
    found = replace(found, parts={name: Share(**vars(x)) for name, x in found.parts.items()})
    bounds = f"{ideal - margin:g} to {ideal + margin:g}" if ideal else f"at most {margin:g}"
    text = f"the {measure.replace('rejection', 'size')} of {method} is nominal ({bounds})"
    about = {"method": method, "sigma_mode": mode, "measure": measure}
    about |= {"best": f"{ideal:g}", "over": points_in_words(points)}
    yield finding(results, text, found.is_within(margin, ideal) | about)
