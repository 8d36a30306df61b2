"""The measure `seconds`, which any study has."""

import time

import numpy as np
import pytest

from depbayes.montecarlo.findings import findings_table
from depbayes.montecarlo.summaries import measures
from tests.planned import LATTICE, PROCESS, results_of
from tests.studies.estimation.own import call

FEW = {"test_points": 2, "sigma_modes": ["estimated"], "methods": []}
SCENARIOS = {
    "regression": PROCESS | FEW | {"sizes": [15]},
    "sgts": LATTICE | FEW | {"grid": 2},
    "estimation": {"process": call("normal")},
}


def working(data, study, seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
    return {
        "regression": lambda x: np.ones(len(x)),
        "sgts": lambda location, series, prior: np.ones(len(series), int),
        "estimation": 0.0,
    }[study]


@pytest.mark.parametrize("study", SCENARIOS)
def test_seconds_are_a_calls_processor_time(study, tmp_path):
    methods = {
        name: {"call": f"{__name__}:working", "options": {"study": study, "seconds": seconds}}
        for name, seconds in (("quick", 0), ("slow", 0.005))
    }
    keys = {"own_methods": methods, "measures": ["seconds"], "replicates": 60}
    keys["compare"] = ["quick < slow on seconds"]
    everything = results_of(study, SCENARIOS[study] | keys, tmp_path)
    found = measures(everything).query("measure == 'seconds'").set_index("method")["value"]
    assert found["slow"] - found["quick"] == pytest.approx(0.005, rel=0.5)
    assert findings_table(everything, [])["verdict"][0] == "holds"
