import pytest

from depbayes.montecarlo.own import start_afresh


@pytest.fixture(autouse=True)
def _no_child_outlives_its_test():
    yield
    start_afresh()
