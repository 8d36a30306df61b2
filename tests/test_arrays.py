import numpy as np
import pytest

from depbayes.arrays import cholesky, log_determinant, solve_positive
from tests.reference.draws import random_covariance


@pytest.mark.parametrize("count", [1, 3, 50])
@pytest.mark.parametrize("size", [1, 3, 7])
def test_agrees_with_numpy(count, size):
    rng = np.random.default_rng([count, size])
    matrices = np.array([random_covariance(rng, size) for _ in range(count)])
    right = rng.normal(size=(count, size, 2))
    np.testing.assert_allclose(solve_positive(matrices, right), np.linalg.solve(matrices, right))
    np.testing.assert_allclose(log_determinant(cholesky(matrices)), np.linalg.slogdet(matrices)[1])


@pytest.mark.parametrize("count", [3, 50])
@pytest.mark.parametrize("bad", [[[1, 2], [2, 1]], [[1, 1], [1, 1]], [[np.nan, 0], [0, 1]]])
def test_one_bad_matrix_spoils_no_other(count, bad):
    matrices = np.tile(np.eye(2), (count, 1, 1))
    matrices[1] = bad
    solution = solve_positive(matrices, np.ones((2, 1)))
    assert np.isnan(solution[1]).all()
    assert (np.delete(solution, 1, axis=0) == 1).all()
