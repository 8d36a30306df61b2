"""How adding or removing stations changes the error's geometry, with no new factor of R.

Either is a low-rank update with the same form. For a set J of moves, let W whiten ``gram[J, J]``,
u = W · ``cross_cov[J]`` and h = W · ``rows[J]``. Then ρ loses uᵀu, a loses uᵀh, and XᵀR⁻¹X
gains hᵀh; a removal has the opposite signs.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from depbayes.arrays import Floats, Ints, solve_positive, whitener_of
from depbayes.spatial.error_rates import Geometry
from depbayes.spatial.network import SMALLEST_KRIGING_VARIANCE, Kriging


@dataclass(frozen=True)
class Moves:
    """C possible moves on a two-class network, seen from L locations; X has p = 2q columns."""

    sign: int  # +1 to add, −1 to remove
    variance: Floats  # ρ, (L,)
    centre: Floats  # a, (L, p)
    difference: Floats  # g, (L, p)
    information: Floats  # XᵀR⁻¹X, (p, p)
    gram: Floats  # (C, C)
    cross_cov: Floats  # (C, L)
    rows: Floats  # (C, 2, p), for each class that the site may have
    class_probs: Floats  # (C, 2), the probabilities of those classes

    @classmethod
    def additions(
        cls,
        region: Kriging,
        candidates: Kriging,
        places: tuple[Floats, Floats],
        class_probs: Floats,
    ) -> "Moves":
        """Make the additions; ``places`` holds the coordinates of the region and the candidates."""
        correlation, (locations, sites) = region.network.correlation, places
        gram = correlation.among(cdist(sites, sites)) - candidates.whitened @ candidates.whitened.T
        cross_cov = correlation.between(cdist(sites, locations))
        cross_cov -= candidates.whitened @ region.whitened.T
        return cls(1, *_state(region), gram, cross_cov, candidates.offsets, class_probs)

    @classmethod
    def removals(cls, region: Kriging) -> "Moves":
        """Make the removal of each station, seen from the kriged ``region``."""
        network = region.network
        gram = network.gls.whitener.T @ network.gls.whitener
        rows = np.stack(2 * [gram @ network.design], axis=1)
        return cls(-1, *_state(region), gram, region.weights.T, rows, np.eye(2)[network.labels])

    def __len__(self) -> int:
        return len(self.gram)

    def exhausts_a_class(self, chosen: Ints) -> bool:
        """Whether too few stations would be left for some class's q coefficients."""
        left = self.class_probs.sum(axis=0) - self.class_probs[chosen].sum(axis=0)
        return self.sign < 0 and 2 * left.min() < len(self.information)

    def geometry(self, chosen: Ints, classes: Ints) -> Geometry:
        """After the moves ``chosen`` ``(..., k)`` with ``classes`` ``(..., k)``: ``(..., L)``.

        It is NaN for a set that leaves R, or the class means, singular.
        """
        variance, centre, information = self._updated(*self._whitened(chosen, classes)[1:])
        cov = solve_positive(information, np.eye(information.shape[-1]))
        centre_cov, difference_cov = centre @ cov, self.difference @ cov
        return Geometry(
            variance,
            np.einsum("...p,...p", centre_cov, centre) / variance,
            np.einsum("...p,...p", centre_cov, self.difference) / variance,
            np.einsum("...p,...p", difference_cov, self.difference) / variance,
        )

    def after(self, chosen: Ints) -> "Moves":
        """The moves that follow ``chosen`` ``(k,)``, each made with its likelier class."""
        whitener, cross_cov, rows = self._whitened(chosen, self.class_probs[chosen].argmax(axis=1))
        variance, centre, information = self._updated(cross_cov, rows)
        link = (whitener @ self.gram[chosen]).T
        return replace(
            self,
            variance=variance,
            centre=centre,
            information=information,
            gram=self.gram - link @ link.T,
            cross_cov=self.cross_cov - link @ cross_cov,
            rows=self.rows - (link @ rows)[:, None],
        )

    def ranking(self) -> Ints:
        """The moves, by the mean log variance of a forecast after each; the least comes first."""
        each, classes = np.arange(len(self))[:, None], self.class_probs.argmax(axis=1)[:, None]
        with np.errstate(invalid="ignore", divide="ignore"):
            after = self.geometry(each, classes)
            inflation = 1 + after.centre_variance + after.difference_variance / 4
            return np.argsort(np.log(after.kriging_variance * inflation).mean(axis=1))

    def _whitened(self, chosen: Ints, classes: Ints) -> tuple[Floats, Floats, Floats]:
        whitener = whitener_of(self.gram[chosen[..., :, None], chosen[..., None, :]])
        return whitener, whitener @ self.cross_cov[chosen], whitener @ self.rows[chosen, classes]

    def _updated(self, cross_cov: Floats, rows: Floats) -> tuple[Floats, Floats, Floats]:
        variance = self.variance - self.sign * (cross_cov * cross_cov).sum(axis=-2)
        return (
            np.maximum(variance, SMALLEST_KRIGING_VARIANCE),
            self.centre - self.sign * cross_cov.mT @ rows,
            self.information + self.sign * rows.mT @ rows,
        )


def _state(region: Kriging) -> tuple[Floats, Floats, Floats, Floats]:
    return region.variance, region.centre, region.difference, region.network.gls.information
