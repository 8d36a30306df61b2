"""Statements about methods whose true ranking is known: y is standard normal, whatever x is."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.verdicts import share_called_nearer
from depbayes.errors import InputError
from depbayes.montecarlo import precision
from depbayes.montecarlo.findings import findings_table
from depbayes.montecarlo.sweeps import keys_that_matter
from depbayes.studies.regression.verdicts import claims
from tests.planned import PROCESS, losses, plan_of, results_of

HERE = "tests.montecarlo.test_findings"
WHITE = {"lags": [], "noise_cov": [1, 1], "sizes": [8, 150], "replicates": 100, "test_points": 200}
WHITE |= {"sigma_modes": ["estimated"], "methods": ["iid"]}


def normal(training, mean=0.0, sd=1.0, large_mean=None, large_sd=None):
    if len(training.y) > 100:
        mean, sd = large_mean or mean, large_sd or sd
    return lambda x: (np.full(len(x), mean), sd)


def erratic(training, value):
    """On a few of the small samples."""
    wild = len(training.y) < 100 and training.y[0] > 1.5
    return lambda x: np.full(len(x), float(value) if wild else 0.0)


def hits(y, predicted):
    return np.mean(np.abs(y - predicted) < 1)


def own(function="normal", **options):
    return {"call": f"{HERE}:{function}", "options": options}


@pytest.fixture(scope="module")
def white(tmp_path_factory):
    methods = {
        "right": own(),
        "low": own(mean=-1.5, sd=0.5),
        "swinging": own(mean=0.5, large_mean=-0.5),
        "uneven": own(sd=0.78, large_sd=6),
        "flat": own(mean=0.25),
        "huge": own("erratic", value=1e120),
        "broken": own("erratic", value="nan"),
    }
    compare = [f"low < right on {measure}" for measure in ("bias", "coverage", "width")]
    compare += ["right < swinging on bias", "right < right on bias", "flat < iid"]
    compare += [f"{name} < iid at n={n}" for name in ("flat", "broken") for n in (8, 150)]
    scenario = {"own_methods": methods, "measures": ["bias", "coverage", "width"]}
    scenario |= {"compare": compare}
    (results,) = results_of("regression", WHITE | scenario, tmp_path_factory.mktemp("white"))
    return results, findings_table([results], []).set_index("statement")


@pytest.mark.parametrize(
    ("statement", "verdict", "fails_at"),
    [
        ("low < right on bias", "fails", "n=8; n=150"),
        ("low < right on coverage", "fails", "n=8; n=150"),
        ("low < right on width", "holds", ""),
        ("right < swinging on bias", "holds", ""),
        ("right < right on bias", "equal", ""),
        ("flat < iid", "mixed", "n=150"),
        ("flat < iid at n=8", "holds", ""),
        ("flat < iid at n=150", "fails", ""),
        ("broken < iid at n=8", "no verdict", ""),
        ("broken < iid at n=150", "holds", ""),
        ("the coverage of right/estimated is within 0.02 of 0.9", "holds", ""),
        ("the coverage of uneven/estimated is within 0.02 of 0.9", "fails", "n=8; n=150"),
    ],
)
def test_a_verdict_is_the_truth(white, statement, verdict, fails_at):
    assert list(white[1].loc[statement, ["verdict", "fails_at"]]) == [verdict, fails_at]


def test_a_finding_says_what_was_compared_and_is_not_repeated(white):
    results, table = white
    columns = ["method", "against", "measure", "best", "over"]
    assert list(table.loc["flat < iid", columns]) == ["flat", "iid", "mse", "low", "n = 8, 150"]
    assert list(table.loc["low < right on coverage", columns[2:4]]) == ["coverage", "0.9"]
    assert "flat/estimated < iid/estimated" not in table.index
    assert table["in_config"].sum() == len(results.run.scenario.compare)


def test_estimates_are_the_literal_differences(white):
    results, table = white
    run = results.run.changed(measures=["bias"])
    errors, bias = (losses(run, "estimated", key) for key in ("sampled", "measure.bias"))
    gaps = (errors["flat"] - errors["iid"])[:, 1]
    found = table.loc["flat < iid at n=150"]
    assert (found["estimate"], found["se"]) == pytest.approx((gaps.mean(), stats.sem(gaps)))
    right, swinging = (np.abs(bias[name].mean(axis=0)).mean() for name in ("right", "swinging"))
    assert table.loc["right < swinging on bias", "estimate"] == pytest.approx(right - swinging)


def test_a_diverging_method_has_a_finite_error_no_verdict_and_no_say_in_the_precision(white):
    results, table = white
    wild = sum((part[:, 0] > 1e200).sum() for part in results.stream("huge", "estimated"))
    found = table.loc["huge/estimated < iid/estimated"]
    assert found["withheld"] == f"huge diverged on {wild} of 100 replicates" and wild > 1
    assert found["verdict"] == "no verdict" and 1e237 < found["se"] < found["estimate"]
    sound = [pair for pair in results.pairs if pair[0] not in ("huge", "broken")]
    worst = max(stats.sem(np.vstack(list(results.stream(*pair)))).max() for pair in sound)
    targeted = replace(results, run=results.run.changed(target_se=0.5))
    assert next(precision.reached([targeted]))["reached_se"] == pytest.approx(worst)


def test_a_noisy_method_at_the_ideal_is_not_called_further_from_it():
    trials = 200
    scores = np.random.default_rng(0).normal(size=(trials, 2, 50, 12)) * [[[1]], [[0.01]]]
    wrong = round(trials * share_called_nearer(scores, [0, 0]))
    assert stats.binomtest(wrong, trials, 0.01, "greater").pvalue > 0.05
    assert share_called_nearer(scores[:20], [0.5, 0]) == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"compare": ["obr < iid"]}, "'obr' runs in several Σ modes; write obr/known or obr/est"),
        ({"compare": ["obr/known < iid at n=21"]}, "n=21 is not a training size here; use one of"),
        ({"compare": ["obr/known < idd"]}, "unknown method/mode 'idd'"),
        ({"compare": ["obr/known > iid"]}, "write 'method/mode < method/mode"),
        ({"sweep": [{"order": 1, "regime": "continuation"}, {"order": 2}]}, "2 has no 'regime'"),
        ({"sweep": [{"order": 1}, {"order": 1}]}, "order=1 is listed twice"),
        ({"sweep": {"order": [1, 1]}}, "order=1 is listed twice"),
        ({"sweep": [1, 2]}, "sweep: must be a list of values for each key, or a list of settings"),
    ],
)
def test_a_mistake_in_a_statement_or_sweep_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        plan_of("regression", PROCESS | keys)


def test_what_a_swept_key_does_not_touch_is_stored_and_judged_once(tmp_path):
    first, second = "own_methods.a.options.mean", "own_methods.b.options.mean"
    scenario = WHITE | {"sizes": [8], "own_methods": {"a": own(), "b": own(), "c": own(mean=1)}}
    scenario |= {"sweep": {first: [0.1, 2], second: [0.2, 3]}, "compare": ["a < b"]}
    results = results_of("regression", scenario, tmp_path)
    entries = plan_of("regression", scenario, tmp_path).entries
    stored = {
        name: len({x.key for entry in entries for x in entry.cells if x.method == name})
        for name in ("iid", "a", "b", "c")
    }
    assert stored == {"iid": 1, "a": 2, "b": 2, "c": 1}
    settings = findings_table(results, []).groupby("statement")["setting"].agg(list)
    assert settings["c/estimated < iid/estimated"] == [""]
    assert settings["b/estimated < iid/estimated"] == [f"{second}=0.2", f"{second}=3"]
    assert len(settings["a < b"]) == 4


def test_listed_settings_move_together():
    sweep = [{"prior.shift": 1, "order": 1}, {"order": 3, "prior.shift": 3}]
    runs = [entry.run.load() for entry in plan_of("regression", PROCESS | {"sweep": sweep}).entries]
    assert [(run.scenario.prior.shift, run.order) for run in runs] == [(1, 1), (3, 3)]
    assert [list(run.setting) for run in runs] == 2 * [["prior.shift", "order"]]
    assert keys_that_matter(sweep, "xy") == ["prior.shift", "order"]
    assert keys_that_matter(sweep, "xx") == []


def test_noise_that_two_methods_share_does_not_make_one_nearer_the_ideal():
    """Their biases are equal and opposite, and far smaller than the noise of either mean."""
    shared = np.random.default_rng(0).normal(size=(100, 1, 50, 2)).repeat(2, axis=1)
    wrong = round(100 * share_called_nearer(shared, [1e-3, -1e-3]))
    assert stats.binomtest(wrong, 100, 0.02, "greater").pvalue > 0.05


def test_a_claim_is_mixed_if_one_size_goes_the_other_way(tmp_path, monkeypatch):
    (results,) = results_of("regression", PROCESS | {"sizes": [10, 40, 80]}, tmp_path)
    stream = type(results).stream

    def worse_at_40(self, method, mode, *key, **pairing):
        for block in stream(self, method, mode, *key, **pairing):
            yield block + np.array([0, 5, 0]) * ((method, mode) == ("obr", "estimated"))

    monkeypatch.setattr(type(results), "stream", worse_at_40)
    found = {row["claim"]: (row["verdict"], row["fails_at"]) for row in claims([results])}
    assert found["obr_beats_plugin"] == ("mixed", "s, Σ estimated, n=40")
    assert found["sigma_costs_most_at_small_n"] == ("mixed", "s, obr, n=40")


@pytest.mark.parametrize(("best", "verdict"), [("low", "fails"), ("high", "holds"), (0.4, "fails")])
def test_an_own_measure_says_which_values_are_best(best, verdict, tmp_path):
    """The hits are 68% for the right mean, and 30% for the other."""
    scenario = {"own_methods": {"right": own(), "off": own(mean=1.5)}, "sizes": [8]}
    scenario |= {"own_measures": {"hits": own("hits") | {"best": best}}}
    results = results_of(
        "regression", WHITE | scenario | {"compare": ["right < off on hits"]}, tmp_path
    )
    found = findings_table(results, []).iloc[0]
    assert (found["verdict"], found["best"]) == (verdict, str(best))
    hit, off = 2 * stats.norm.cdf(1) - 1, stats.norm.cdf(2.5) - stats.norm.cdf(0.5)
    truth = hit - off if best != 0.4 else abs(hit - 0.4) - abs(off - 0.4)
    assert found["lower"] < truth < found["upper"]
