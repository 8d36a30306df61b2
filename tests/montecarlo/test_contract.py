"""What the workflow asks of the papers' studies, and of each of its methods and measures."""

import pickle

import numpy as np
import pytest

from depbayes.montecarlo import chain
from depbayes.montecarlo.blocks import Block, Chunk
from depbayes.studies.registry import load_study
from tests.planned import LATTICE, PROCESS, results_of, run_of, score_block

SCENARIOS = {
    "regression": PROCESS | {"sizes": [15, 30], "test_points": 5},
    "sgts": LATTICE | {"grid": 3, "test_points": 5, "ar": [0.3]},
}
METHODS = [
    (study, name, mode)
    for study in SCENARIOS
    for name, method in load_study(study).run.METHODS.items()
    for mode in method.modes
]


@pytest.mark.parametrize(("study", "method", "mode"), METHODS)
def test_a_method_scores_each_replicate_whatever_its_company(study, method, mode):
    kind = load_study(study).run
    scenario = SCENARIOS[study] | {"sigma_modes": [mode]}
    alone = run_of(study, scenario | {"methods": [method]})
    quick = [name for name, each in kind.METHODS.items() if not each.seconds and name != method]
    company = run_of(
        study, scenario | {"methods": [*quick, method], "measures": list(kind.MEASURES)}
    )
    few = score_block(alone, mode, Block(100, 103))
    many = score_block(company, mode, Block(100, 105))
    for key in ("exact", "sampled"):
        assert few[key].shape == (3, 1, len(alone.points)) and (few[key] >= 0).all()
        np.testing.assert_allclose(few[key][:, 0], many[key][:3, -1], rtol=1e-6)
    for measure in (name for name in kind.MEASURES if not company.applies_to_all(name)):
        if many.get(f"measure.{measure}.applies", [False])[-1]:
            assert np.isfinite(many[f"measure.{measure}"][:, -1]).all()
        applies = many.get(f"measure.{measure}.applies", [False])[-1]
        assert applies == company.has_measure(method, measure)
    assert alone.methods[method].label and alone.cost.seconds > 0
    rules = chain.fit(alone, mode, chain.simulate(alone, Chunk(0, 3)))
    assert (method in pickle.loads(pickle.dumps(rules))) == alone.methods[method].fitted_in_batch


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_study_makes_what_it_announces(name, tmp_path):
    study = load_study(name)
    (results,) = results_of(
        name, SCENARIOS[name] | {"replicates": 250, "block_size": 100}, tmp_path
    )
    tables = study.tables([results])
    assert set(tables) == set(study.table_names([results.run]))
    for figure in study.figures([results.run]):
        assert set(figure.tables) <= set(tables) and study.texts["captions"][figure.kind]
    assert all(row["verdict"] and row["se"] > 0 for row in study.claims([results]))

    whole = score_block(results.run, "estimated", Block(0, 250))["exact"][:, 0]
    first = results.run.methods_in("estimated")[0]
    np.testing.assert_array_equal(np.vstack(list(results.stream(first, "estimated"))), whole)
