"""Where files go in an archive, and what is kept out of it."""

import os
from pathlib import Path

import pytest

from depbayes.errors import InputError
from depbayes.jobs.config import Source
from depbayes.jobs.plan import Plan
from depbayes.jobs.store.places import Places
from depbayes.jobs.store.steps import note_written
from depbayes.publish.archive.container import Manifest
from depbayes.publish.archive.inventory import Inventory
from depbayes.publish.archive.packing import gather
from depbayes.publish.archive.privacy import Privacy
from tests.publish.archive.helpers import USER, write


def inventory_of(top, configs, used=(), written=(), out="out"):
    source = Source([top / name for name in configs])
    write(top, {f"{out}/reports/report.html": ""})
    plan = Plan(versions={}, home=str(source.home), project="/none", search_path=[f"{top}/lib"])
    places = Places(plan, top / out)
    note_written([top / name for name in written], places)
    return Inventory(places, source.merged(), [places.dependency(top / x, "") for x in used])


def members_of(inventory):
    return gather(inventory, [inventory.folder / "reports/report.html"], ["studies"])


def inputs_of(inventory):
    return {name for name in members_of(inventory) if name.startswith("inputs/")}


REASONS = {
    "s/data/x.csv": "",
    "s/.env": "hidden",
    "s/data/.keys/token": "hidden",
    "s/cache/f/output.pkl": "your code wrote it",
    "s/data/memo.json": "your code wrote it",
    "away/settings.json": "outside the study's folder",
    "lib/helper.py": "outside the study's folder",
}


@pytest.mark.parametrize(
    ("config", "freed"),
    [
        ("seed: 1", []),
        *((f"own: {{inputs: [../{name}]}}", [name]) for name in REASONS),
        ("own: {inputs: [cache, ../away]}", ["s/cache/f/output.pkl", "away/settings.json"]),
        ("own: {inputs: [data, .]}", []),
        ("own: {options: {a: .env, b: cache, c: /, d: ..}}", []),
        ("own: {options: {file: ../away/settings.json}}", ["away/settings.json"]),
        ("own: helper:f", ["lib/helper.py"]),
    ],
)
def test_a_hidden_file_a_cache_and_a_file_from_elsewhere_need_naming(tmp_path, config, freed):
    write(tmp_path, {"s/config.yaml": config} | {name: f"<{name}>" for name in REASONS})
    used = [*REASONS, "s", "s/data"]  # Its code lists these folders too.
    inventory = inventory_of(tmp_path, ["s/config.yaml"], used, ["s/cache", "s/data/memo.json"])
    expected = REASONS | dict.fromkeys(freed, "")
    assert {name: inventory.needed[tmp_path / name] for name in REASONS} == expected
    members = members_of(inventory)
    for name, reason in expected.items():
        assert (f"<{name}>".encode() in members.values()) == (not reason), name
        assert (Path(name).name in " ".join(members)) == (not reason), name


def test_files_that_the_config_names_get_the_same_names_wherever_they_lie(tmp_path):
    found = []
    for top, far in ((tmp_path / "one", "a"), (tmp_path / "two" / USER, "z/c")):
        files = {
            "paper/config.yaml": f"a: {{file: {top / far}/abs.csv}}\nb: {{file: sub/near.csv}}",
            "paper/sub/near.csv": "near",
            f"{far}/abs.csv": "absolute",
            "other/more.yaml": "c: {file: beside.csv, about: just words}",
            "other/beside.csv": "beside",
        }
        write(top, files)
        found.append(members_of(inventory_of(top, ["paper/config.yaml", "other/more.yaml"])))
    assert found[0] == found[1]
    write(tmp_path / "unpacked", {name: each.decode() for name, each in found[0].items()})
    home = tmp_path / "unpacked/inputs/study"
    config = Source([home / "config.yaml"]).merged()
    assert [(home / config[key]["file"]).read_text() for key in "abc"] == [
        "absolute",
        "near",
        "beside",
    ]


def test_a_listed_folder_keeps_its_names_but_not_what_was_never_read(tmp_path):
    write(tmp_path, {"s/config.yaml": "seed: 1", "s/d/read.csv": "1", "s/d/secret.txt": "2"})
    members = members_of(inventory_of(tmp_path, ["s/config.yaml"], ["s/d", "s/d/read.csv"]))
    assert (members["inputs/study/d/read.csv"], members["inputs/study/d/secret.txt"]) == (b"1", b"")


@pytest.mark.parametrize(("out", "way"), [("s/o", "../x.csv"), (".", "s/x.csv"), ("o", "y.csv")])
def test_a_name_from_the_output_folder_still_leads_to_its_file(tmp_path, out, way):
    name = os.path.normpath(f"{out}/{way}")
    write(tmp_path, {"s/config.yaml": "seed: 1", name: "data"})
    members = members_of(inventory_of(tmp_path, ["s/config.yaml"], [name], out=out))
    assert members[os.path.normpath(f"{Manifest.of(members).folder}/{way}")] == b"data"


def test_an_input_keeps_its_place_unless_the_way_there_has_the_users_name(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", USER)
    config = f"own: {{inputs: [../data/x.csv, ../{USER}/y.csv]}}"
    write(tmp_path, {"s/config.yaml": config, "data/x.csv": "", f"{USER}/y.csv": ""})
    expected = {"inputs/study/s/config.yaml", "inputs/study/data/x.csv", "inputs/data-1/y.csv"}
    assert inputs_of(inventory_of(tmp_path, ["s/config.yaml"])) == expected


def test_a_shapefile_above_the_config_stays_with_its_parts(tmp_path):
    write(tmp_path, {"s/config.yaml": "region: ../r.shp", "r.shp": "", "r.dbf": ""})
    expected = {"inputs/data-1/r.shp", "inputs/data-1/r.dbf", "inputs/study/config.yaml"}
    assert inputs_of(inventory_of(tmp_path, ["s/config.yaml"], ["r.shp", "r.dbf"])) == expected


@pytest.mark.parametrize("line", ["np.loadtxt('{top}/far/x.csv')", "# was /home/someone/x.csv"])
def test_an_absolute_path_in_the_code_is_refused_with_advice(tmp_path, line):
    code = "ratio = (a + b)/tmp/2\n" + line.format(top=tmp_path)
    write(tmp_path, {"s/config.yaml": "seed: 1", "s/m.py": code})
    with pytest.raises(InputError, match=r"m\.py, line 2, holds the absolute path .*__file__"):
        members_of(inventory_of(tmp_path, ["s/config.yaml"], ["s/m.py"]))


def test_published_text_loses_paths_and_the_user_name_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", USER)
    kept = '<img src="data:image/png;base64,AA+/home/AA"> https://example.org/home/page 1/2'
    published = {
        "t.csv": f'first_error\n"KeyError: ""a"" for {USER} today"\nx/y is 1/0\n'.encode(),
        "page.html": f"KeyError: &#34;a&#34; for {USER} today<p>{tmp_path}/a/b.py:3{kept}".encode(),
        "report.html": f"file: ../../{USER}/x.csv".encode(),
    }
    assert Privacy([tmp_path]).cleaned(published) == {
        "report.html": b"file: ../../[removed]/x.csv",
        "t.csv": b'first_error\n"KeyError: ""a"" for [removed]"\nx/y is 1/0\n',
        "page.html": f"KeyError: &#34;a&#34; for [removed]<p>[removed]/b.py:3{kept}".encode(),
    }
