"""Where files go in an archive, and what is kept out of it."""

import os

import pytest

from depbayes.errors import InputError
from depbayes.jobs.config import Source
from depbayes.publish.archive.inventory import Inventory
from depbayes.publish.archive.layout import layouts
from depbayes.publish.archive.packing import gather
from depbayes.publish.archive.privacy import Privacy
from tests.publish.archive.helpers import USER, write


def inventory_of(top, configs, used=()):
    source = Source([top / name for name in configs])
    report = top / "out/reports/report.html"
    write(top, {report: ""})
    found = Inventory(source.home, top / "out", source.merged(), ["studies"], [report])
    found.used = {top / name for name in used}
    return found


def first_layout(inventory):
    return gather(next(layouts(inventory))).members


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
        found.append(first_layout(inventory_of(top, ["paper/config.yaml", "other/more.yaml"])))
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
    members = first_layout(inventory_of(tmp_path, ["s/config.yaml"], ["s/d", "s/d/read.csv"]))
    assert (members["inputs/study/d/read.csv"], members["inputs/study/d/secret.txt"]) == (b"1", b"")


def test_the_last_layout_keeps_the_way_from_the_output_folder(tmp_path):
    write(tmp_path, {"conf/config.yaml": "seed: 1", "conf/x.csv": "1"})
    *_, last = layouts(inventory_of(tmp_path, ["conf/config.yaml"], ["conf/x.csv"]))
    assert os.path.normpath(f"{last.name(last.folder)}/../conf/x.csv") in last.files


def test_a_shapefile_above_the_config_stays_with_its_parts(tmp_path):
    write(tmp_path, {"s/config.yaml": "region: ../r.shp", "r.shp": "", "r.dbf": ""})
    layout = next(layouts(inventory_of(tmp_path, ["s/config.yaml"], ["r.shp", "r.dbf"])))
    assert set(layout.files) == {"inputs/data-1/r.shp", "inputs/data-1/r.dbf"}
    assert layout.config_name == "inputs/study/config.yaml"


@pytest.mark.parametrize("line", ["np.loadtxt('{top}/far/x.csv')", "# was /home/someone/x.csv"])
def test_an_absolute_path_in_the_code_is_refused_with_advice(tmp_path, line):
    code = "ratio = (a + b)/tmp/2\n" + line.format(top=tmp_path)
    write(tmp_path, {"s/config.yaml": "seed: 1", "s/m.py": code})
    with pytest.raises(InputError, match=r"m\.py, line 2, holds the absolute path .*__file__"):
        first_layout(inventory_of(tmp_path, ["s/config.yaml"], ["s/m.py"]))


def test_published_text_loses_paths_and_the_user_name_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", USER)
    kept = '<img src="data:image/png;base64,AA+/home/AA"> https://example.org/home/page 1/2'
    published = {
        "t.csv": f'first_error\n"KeyError: ""a"" for {USER} today"\nx/y is 1/0\n'.encode(),
        "page.html": f"KeyError: &#34;a&#34; for {USER} today<p>{tmp_path}/a/b.py:3{kept}".encode(),
        "report.html": f"file: ../../{USER}/x.csv".encode(),
    }
    assert Privacy.of([tmp_path]).cleaned(published) == {
        "report.html": b"file: ../../[removed]/x.csv",
        "t.csv": b'first_error\n"KeyError: ""a"" for [removed]"\nx/y is 1/0\n',
        "page.html": f"KeyError: &#34;a&#34; for [removed]<p>[removed]/b.py:3{kept}".encode(),
    }
