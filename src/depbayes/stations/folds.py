"""Dealing stations into cross-validation folds, whatever the order of the rows."""

import re
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from depbayes.arrays import Floats, Ints
from depbayes.errors import InputError
from depbayes.stations.model.patches import components
from depbayes.stations.model.screening import first_copies

LEAVE_ONE_OUT_UP_TO = 20
_FOLDS, _BLOCKS = 10, 5


@dataclass(frozen=True)
class Folds:
    """A division of the stations for cross-validation."""

    name: str  # such as "10 folds"
    numbers: Ints  # (n,), each station's fold, from 0
    order: Ints  # (n,), the stations in an order that their places fix

    def splits(self) -> list[tuple[Ints, Ints]]:
        """List the training and the held-out stations of each fold."""
        ordered = self.numbers[self.order]
        return [(self.order[ordered != k], self.order[ordered == k]) for k in np.unique(ordered)]


def deal_folds(
    folds: str | int, coordinates: Floats, labels: Ints, seed: int, groups: Ints | None = None
) -> Folds:
    """Deal stations into ``folds``: "auto", "loo", a number, "blocks" or "blocks:N".

    Rows at one place or in one group share a fold, or a station would be tested on its own repeat.
    Random folds are balanced in the classes.
    """
    order, rows = np.lexsort((labels, *coordinates.T)), np.arange(len(labels))
    links = [first_copies(coordinates), rows if groups is None else first_copies(groups[:, None])]
    units = components(len(rows), np.tile(rows, 2), np.concatenate(links))
    first = order[np.unique(units[order], return_index=True)[1]][units]
    places = order[first[order] == order]
    kind, count = _parse(str(folds).strip().lower(), len(places))
    numbers = np.empty(len(labels), dtype=np.int64)
    if kind == "blocks":
        clusters = KMeans(count, n_init=10, random_state=seed)
        numbers[places] = clusters.fit_predict(coordinates[places])
        name = f"{count} spatial blocks"
    else:
        shuffled = np.random.default_rng(seed).permutation(places)
        numbers[shuffled[labels[shuffled].argsort(kind="stable")]] = np.arange(len(places)) % count
        name = "leave-one-out" if count == len(places) else f"{count} folds"
    return Folds(name, numbers[first], order)


def _parse(folds: str, size: int) -> tuple[str, int]:
    automatic = size if size <= LEAVE_ONE_OUT_UP_TO else _FOLDS
    spelled = {"auto": automatic, "loo": size, "blocks": f"blocks:{_BLOCKS}"}
    found = re.fullmatch(r"(?:(blocks):)?([0-9]+)", str(spelled.get(folds, folds)))
    if not found:
        raise InputError(f"The folds are auto, loo, a number, blocks or blocks:N; not '{folds}'.")
    if not 2 <= int(found[2]) <= size:
        raise InputError(
            f"The number of folds is from 2 to the {size} places or patches, not {found[2]}."
        )
    return found[1] or "random", int(found[2])
