import json
import re

import jsonschema
import pytest
from ruamel.yaml import YAML

from depbayes import InputError
from depbayes.jobs.config import Source
from depbayes.publish.reference import generated
from tests.planned import LATTICE, PROCESS, ROOT, plan_in, plan_of

BAD_REGRESSION = [
    ({"replicate": 5}, "s: unknown key 'replicate'; did you mean 'replicates'"),
    ({"prior": {"covv": 1}}, "s.prior: unknown key 'covv'"),
    ({"lags": [[0.5, 0], [0, 0.5]]}, "s.lags: must be a list of q × q matrices"),
    ({"lags": [[[0.5, 0], [0]]]}, "s.lags.0: has the wrong shape; it must be 2 × 2"),
    ({"lags": [[[1.1, 0], [0, 0]]]}, "s.lags: the process is explosive"),
    ({"lags": [], "noise_cov": 1}, "s.intercept: without lags"),
    ({"intercept": [1, 2, 3]}, "s.intercept: has the wrong shape"),
    ({"intercept": [1e7, 0]}, "s.intercept, lags: the series grow so far"),
    ({"noise_cov": [[1, 2], [2, 1]]}, "s.noise_cov: is not positive definite"),
    ({"noise_cov": [[1, 0.2], [0.1, 1]]}, "s.noise_cov: is not symmetric"),
    ({"noise_cov": -1}, "s.noise_cov: must be a positive variance"),
    ({"prior": {"mean": [[0, 0]]}}, "s.prior.mean: has the wrong shape; it must be 2 × 3"),
    ({"sizes": [7, 50]}, "s.sizes: estimating Σ for obr needs at least 8"),
    ({"sizes": [20, 20]}, "s.sizes: 20 is listed twice"),
    ({"sizes": [10**7]}, "past the limit"),
    ({"replicates": 10**9}, "s.replicates: should be less than or equal to 10000000"),
    ({"replicates": 10**7, "sizes": list(range(10, 99))}, "replicates: the scores would fill"),
    ({"methods": ["obr", "ols"]}, "unknown method 'ols'; did you mean 'iid'"),
    ({"methods": ["obr", "plugn"]}, "s.methods: unknown method 'plugn'; did you mean 'plugin'"),
    ({"compare": ["obr/known < iid/known"]}, "s.compare: unknown method/mode 'iid/known'"),
    ({"tail_freedom": 3}, "s.tail_freedom: should be greater than 4"),
    ({"regime": "stationary", "lags": [[[1, 0], [0, 0]]]}, "s.regime"),
    ({"sweep": {"prior.shif": [1]}}, "s.sweep: prior: unknown key 'shif'"),
    ({"sweep": {"order": [1, 9]}}, r"s.sizes: .* \(at order=9\)"),
    ({"sweep": {"prior.shift": list(range(500))}}, "s.sweep: has 500 settings"),
    ({"sweep": {"lags.0.2.0": [1]}}, "s.sweep: 'lags.0.2.0' names no element; 'lags.0' has 2"),
    ({"sweep": {"intercept.0": [1]}}, "write 'intercept' out in full"),
    ({"sweep": {"target_se": [1]}}, "'target_se' cannot be swept"),
    ({"lags": None}, "s.lags: is missing"),
    ({"sigma_modes": ["ar"]}, "s.sigma_modes: unknown name 'ar'"),
    ({"measures": ["brier"]}, "s.measures: unknown measure 'brier'"),
    ({"compare": ["obr/known < plugin/known on crps"]}, "s.compare: crps is not among the"),
    ({"own_measures": {"bias": "math:dist"}}, "a built-in measure has this name"),
    ({"own_measures": {"m": "math:sin"}}, "s.own_measures.m: .* cannot be called"),
    ({"own_methods": {"m": {"call": "math:sin", "needs": ["truth"]}}}, "unknown need 'truth'"),
    ({"own_methods": {"m": "nowhere:f"}}, "s.own_methods.m: cannot load nowhere:f"),
    ({"own_methods": {"obr": "math:sin"}}, "s.own_methods.obr: a built-in method has this name"),
    (
        {"own_methods": {"m": {"call": "sklearn.linear_model:Ridge", "options": {"alfa": 1}}}},
        "s.own_methods.m: cannot be called with its options",
    ),
]
BAD_SGTS = [
    ({"times": 15}, "s.times: estimating Σ over 15 times needs 1 more"),
    ({"times": [2, 3]}, "put the list under sweep.times"),
    ({"ar": [1.0]}, "s.ar: the AR coefficients are not stationary"),
    ({"coefficients": [1, 0]}, "s.delta: give exactly one"),
    ({"delta": None, "coefficients": [[1, 2], 0]}, "s.coefficients: has the wrong shape"),
    ({"layout": {"lattice": 4, "scatter": 9}}, "s.layout: give exactly one"),
    ({"layout": {"scatter": 9}, "designs": ["stripes"]}, "s.designs: 'stripes' needs a lattice"),
    ({"layout": {"scatter": 9}, "curves": {}}, "s.curves: need a lattice"),
    ({"layout": {"file": "missing.csv"}}, "s.layout.file"),
    ({"layout": {"file": "twice.csv"}}, r"s.layout: two stations stand at \(0, 0\)"),
    ({"layout": {"file": "one_class.csv"}}, "s.designs: 'given' leaves class 2 empty"),
    ({"layout": {"file": "three.csv"}}, "s.layout.file: row 3 has the label 3"),
    ({"correlation": {"range": 900, "smoothness": 9}}, "s.correlation: .*Add a nugget"),
    ({"covariates": ["x", "xx"]}, "s.covariates: .*collinear"),
    ({"prior": 1}, "s.prior: must be 'inverse-distance', or a probability"),
]


@pytest.mark.parametrize(("changes", "message"), BAD_REGRESSION)
def test_a_bad_regression_scenario_names_its_key(changes, message):
    with pytest.raises(InputError, match=message):
        plan_of("regression", PROCESS | changes)


@pytest.mark.parametrize(("changes", "message"), BAD_SGTS)
def test_a_bad_spatial_scenario_names_its_key(changes, message, tmp_path):
    files = {"twice": "0,0,1\n0,0,2", "one_class": "0,0,1\n1,0,1", "three": "0,0,1\n1,0,3"}
    for name, rows in files.items():
        (tmp_path / f"{name}.csv").write_text(f"x,y,label\n{rows}\n")
    with pytest.raises(InputError, match=message):
        plan_of("sgts", LATTICE | changes, tmp_path)


@pytest.mark.parametrize("name", ["../up", "a b", "{x}", "=A1", "-rf", "", "a\n", "x" * 41])
def test_an_unsafe_name_is_refused(name):
    with pytest.raises(InputError, match="is not allowed; use up to 40 letters"):
        plan_of("regression", PROCESS, name=name)


def test_yaml_as_people_type_it(tmp_path):
    file = tmp_path / "c.yaml"
    text = (
        "regression:\n  replicates: 1e3\n  scenarios:\n    no: {lags: [], noise_cov: [1e-3, 1]}\n"
    )
    file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    study = Source([file]).read().regression
    assert (study.replicates, study.scenarios["no"].noise_cov) == (1000, [0.001, 1])

    file.write_text(text + "    no: {}\n")
    with pytest.raises(InputError, match='line 5: found duplicate key "no"'):
        Source([file]).read()

    file.write_text(text.replace("1e-3", ".nan"))
    with pytest.raises(InputError, match="noise_cov: must be a positive variance"):
        Source([file]).read()


def test_an_override_means_what_it_would_in_the_file(tmp_path):
    options = "{a: false, b: null, c: 1e+3, d: '7', e: [0.5, no], f: .inf, g: {1: 2}}"
    change = f"{{replicates: 1e+3, own_methods: {{m: {{call: 'm:f', options: {options}}}}}}}"
    (tmp_path / "m.py").write_text("def f(training, **options): return lambda x: x[:, 0]")
    (tmp_path / "a.yaml").write_text(json.dumps({"regression": {"scenarios": {"s": PROCESS}}}))
    (tmp_path / "b.yaml").write_text(f"regression: {change}")
    typed = plan_in(tmp_path, tmp_path / "a.yaml", overrides=[f"regression={change}"])
    (written,) = plan_in(tmp_path, tmp_path / "a.yaml", tmp_path / "b.yaml").entries
    assert (typed.entries[0].run, typed.entries[0].cells) == (written.run, written.cells)
    stored = type(typed).model_validate(json.loads(json.dumps(typed.model_dump())))
    scenario = stored.entries[0].run.load().scenario
    assert scenario.replicates == 1000
    assert scenario.own_methods["m"].options == {
        **{"a": False, "b": None, "c": 1000.0, "d": "7"},
        **{"e": [0.5, "no"], "f": float("inf"), "g": {1: 2}},
    }


def test_null_removes_and_an_empty_mapping_restores(tmp_path):
    file = tmp_path / "c.yaml"
    file.write_text(json.dumps({"sgts": {"scenarios": {"s": LATTICE | {"curves": {}}}}}))
    off, on = (f"sgts={{scenarios: {{s: {{curves: {value}}}}}}}" for value in ("null", "{}"))
    assert Source([file], [off]).read().sgts.scenarios["s"].curves is None
    assert Source([file], [off, on]).read().sgts.scenarios["s"].curves is not None


def test_each_file_names_paths_and_modules_from_its_own_folder(tmp_path):
    for name, x in (("first", 1), ("second", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "s.csv").write_text(f"x,y,label\n0,0,1\n{x},0,2\n0,5,2\n")
        (tmp_path / name / "mine.py").write_text(
            f"def {name}(training): return lambda at, series, prior: [1] * len(series)"
        )
    scenario = LATTICE | {"layout": {"file": "s.csv"}, "times": 1}
    first, second = tmp_path / "first" / "c.yaml", tmp_path / "second" / "c.yaml"
    first.write_text(json.dumps({"sgts": {"scenarios": {"a": scenario}}}))
    swept = scenario | {"sweep": {"layout.file": ["s.csv"]}, "own_methods": {"m": "mine:second"}}
    cases = {"series": {"c": {"data": "s.csv", "target": "y"}, "d": {"data": "macrodata"}}}
    second.write_text(
        json.dumps({"sgts": {"scenarios": {"b": scenario, "c": swept}}, "cases": cases})
    )
    plan = plan_in(tmp_path, first, second)
    assert [entry.run.load().coordinates[1][0] for entry in plan.entries] == [1, 2, 2]
    files = [job.task["files"] for job in plan.jobs.values() if job.rule == "case"]
    assert files == [{"data": "../second/s.csv"}, {}]

    first.write_text(json.dumps({"sgts": {"own_methods": {"n": "mine:first"}}}))
    with pytest.raises(InputError, match="each have a module mine"):
        plan_in(tmp_path, first, second)


def test_a_sweep_can_name_one_element():
    plan = plan_of("regression", PROCESS | {"sweep": {"lags.0.1.0": [0, 0.3], "order": [1]}})
    runs = [entry.run.load() for entry in plan.entries]
    assert [run.scenario.lags for run in runs] == [[[[0.5, 0], [x, 0.4]]] for x in (0, 0.3)]
    assert runs[1].setting == {"lags.0.1.0": 0.3, "order": 1}


def test_a_scenario_overrides_its_study_and_a_sweep_overrides_both(tmp_path):
    scenarios = {"a": PROCESS, "b": PROCESS | {"test_points": 2}}
    scenarios["c"] = scenarios["b"] | {"sweep": {"test_points": [3, 4]}}
    file = tmp_path / "c.yaml"
    file.write_text(json.dumps({"regression": {"test_points": 1, "scenarios": scenarios}}))
    entries = plan_in(tmp_path, file).entries
    assert [entry.run.load().scenario.test_points for entry in entries] == [1, 2, 3, 4]


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/*.yaml")), ids=lambda file: file.name)
def test_shipped_configs_pass_the_schema_and_the_checks(file, tmp_path):
    schema = json.loads((ROOT / "config" / "config.schema.json").read_text())
    jsonschema.validate(YAML(typ="safe").load(file), schema)
    assert plan_in(tmp_path, file).jobs_of("report")


def test_the_schema_states_limits_in_words_that_an_editor_knows():
    schema = generated()["config/config.schema.json"]
    assert not any(f'"{word}":' in schema for word in ("ge", "gt", "le", "lt", "multiple_of"))
    assert '"maximum": 500' in schema


def test_the_page_of_keys_has_every_key_and_every_allowed_name():
    files = generated()
    schema, page = json.loads(files["config/config.schema.json"]), files["docs/config.md"]
    shared = re.findall(r"^## (?:Any|Your own) .*?(?=^## )", page, re.MULTILINE | re.DOTALL)
    for model in [schema, *schema["$defs"].values()]:
        (own,) = re.findall(rf"\n{re.escape(model['description'])}\n\n((?:- .*\n)*)", page)
        for key, field in model["properties"].items():
            assert re.search(rf"^- (As above:.*)?`{key}`", own + "".join(shared), re.MULTILINE), key
            for names in re.findall(r'"(?:enum|const)": (\[.*?\]|".*?")', json.dumps(field)):
                for name in re.findall(r'"(.*?)"', names):
                    assert re.search(rf"^- `{key}` \(.*`{name}`", page, re.MULTILINE), name
    assert "`core-and-ring`" in page and len(page.split()) <= 3600


def test_generated_files_are_current():
    for name, text in generated().items():
        assert (ROOT / name).read_text() == text, "run `make generated`"
