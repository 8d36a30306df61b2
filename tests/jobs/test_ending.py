"""What a run prints when it ends."""

import json

import depbayes
from depbayes.jobs.ending import closing_lines
from tests.planned import run_jobs, state_of

CODE = """
def draws(rng, n):
    return rng.standard_normal(n), 0.0

def mean(data, fails=False):
    if fails and data[0] > 1:
        raise ValueError("too large")
    return {"estimate": data.mean(), "se": len(data) ** -0.5}
"""


def ending(folder, methods):
    (folder / "ending_code.py").write_text(CODE)
    study = {"replicates": 50, "sizes": [5], "measures": ["coverage"], "own_methods": methods}
    study["scenarios"] = {"s": {"process": "ending_code:draws"}}
    (folder / "config.yaml").write_text(json.dumps({"estimation": study}))
    run_jobs(state_of(folder))
    return closing_lines(folder)


def test_a_run_ends_with_its_verdicts_and_the_path_of_the_report(tmp_path):
    verdict, path = ending(tmp_path, {"mean": "ending_code:mean"})
    assert verdict.replace("s:", "Finding:", 1) in repr(depbayes.read_results(tmp_path))
    assert "coverage of mean" in verdict and path == f"Report: {tmp_path}/reports/report.html"
    (tmp_path / "reports/report.html").unlink()
    assert closing_lines(tmp_path) == []


def test_many_verdicts_and_failures_take_15_lines_and_the_rest_are_counted(tmp_path):
    failing = {"call": "ending_code:mean", "options": {"fails": True}}
    lines = ending(tmp_path, {f"m{number}": failing for number in range(12)})
    verdicts = depbayes.read_results(tmp_path).findings["statement"].nunique()
    assert len(lines) == 15 and lines[9] == f"… and {verdicts - 9} more in the report."
    assert all("ValueError: too large" in line for line in lines[10:13])
    assert lines[13].startswith("… and 9 more") and lines[14].startswith("Report: ")
