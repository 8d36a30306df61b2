import pytest

from depbayes.montecarlo.loading import forget_users_modules
from depbayes.montecarlo.own import start_afresh


@pytest.fixture(autouse=True)
def _no_users_code_outlives_its_test(tmp_path_factory):
    """Many tests name their module `mine`."""
    yield
    start_afresh()
    forget_users_modules([tmp_path_factory.getbasetemp()])
