"""Series that are unlike every labelled class."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import betainc

from depbayes.arrays import Bools, Floats
from depbayes.stations.model.fitting import Sites
from depbayes.stations.model.similarity import series_distances, standardised
from depbayes.stations.model.spacing import USUAL_SHARE

_RANK = 3  # The test counts the unlabelled series that are nearer than the third labelled one.
_LEVEL = 0.02  # of that test, for a series of novelty 1
_PLACES = 16  # nearest places, among which the share of labelled ones is taken
_MOST_RIVALS = 1000  # unlabelled series to compare with
_IDENTICAL = 1e-6


def novelty(stations: Sites, sites: Sites) -> tuple[Floats, Bools]:
    """Each site's distance to the most similar labelled series over the usual one, and a flag.

    If the sites have the stations' classes, labelled and unlabelled series are mixed as their
    places are. So the number of unlabelled series that are nearer to a site's than the third
    labelled one is negative binomial, and too large a number points to a class with no labels.
    In a new region few places are labelled, and only an extreme distance raises the flag.
    """
    rivals = sites[np.lexsort(sites.coordinates.T)[:: len(sites.series) // _MOST_RIVALS + 1]]
    known, size = standardised(stations.series, stations.series), len(stations.series)
    tree = KDTree(np.vstack([stations.coordinates, rivals.coordinates]))
    share = np.mean(tree.query(rivals.coordinates, min(_PLACES, tree.n))[1][:, 1:] < size)
    among = series_distances(known, known)
    usual = np.quantile(np.where(among > _IDENTICAL, among, np.inf).min(axis=1), USUAL_SHARE)
    both, found = np.vstack([known, standardised(rivals.series, stations.series)]), []
    for rows in sites.batches(len(both)):
        distances = series_distances(standardised(sites.series[rows], stations.series), both)
        labelled, others = np.sort(distances[:, :size]), distances[:, size:]
        nearer = np.sum((others > _IDENTICAL) & (others < labelled[:, [_RANK - 1]]), axis=1)
        found.append([labelled[:, 0] / usual, nearer])
    ratios, nearer = np.hstack(found)
    chance = np.where(nearer > 0, betainc(nearer, _RANK, 1 - share), 1)
    return ratios, chance < _LEVEL * ratios**2
