"""Whether each method's coverage and size are nominal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from scipy.special import betaincinv

from depbayes.montecarlo import Results, Row, contrast, finding
from depbayes.montecarlo.contrasts import each_point
from depbayes.montecarlo.findings import points_in_words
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
        run = results.run
        if "coverage" in run.measure_labels:
            yield from _nominal(results, "coverage", "coverage", run.scenario.level, True)
        if "rejection" in run.measure_labels:
            is_size = run.ideals("rejection", results) == run.alpha
            yield from _nominal(results, "rejection", "size", run.alpha, is_size)


def _nominal(
    results: Results[Run], measure: str, word: str, ideal: float, where: Any
) -> Iterator[Row]:
    """Nominal means that the rate of errors is between half and 1.5 times what it should be."""
    key, margin = results.keys[measure], results.run.alpha / 2
    for method, mode in results.pairs:
        judged = results.applies(method, mode, key) & where
        points = {name: pick for name, pick in each_point(results.run).items() if pick @ judged}
        if not points:
            continue
        found = contrast(results, {(method, mode): 1}, key, points=points)
        if len(points) == 1 or found.se == 0:
            found = Share(**vars(found))
        found = replace(found, parts={name: Share(**vars(x)) for name, x in found.parts.items()})
        text = f"the {word} of {method} is nominal ({ideal - margin:g} to {ideal + margin:g})"
        about = {"method": method, "sigma_mode": mode, "measure": measure}
        about |= {"best": f"{ideal:g}", "over": points_in_words(points)}
        yield finding(results, text, found.is_within(margin, ideal) | about)
