"""The whole workflow beside that of an earlier commit, each in an environment of its own.

python -m benchmarks.workflow COMMIT [--million]

Both run in turn in empty folders, with `--cores 8`. Time counts every process, and memory is that
of the largest.
"""

import argparse
import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]


def check_out(commit, folder):
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=folder, check=True)
    subprocess.run(["make", "--silent", ".venv/installed"], cwd=folder, check=True)


def measure(project, arguments):
    """Wall seconds, processor seconds, peak megabytes, and the names of the published files."""
    with TemporaryDirectory() as out:
        call = [
            project / ".venv/bin/snakemake",
            "--cores",
            "8",
            "--directory",
            out,
            "--quiet",
            "all",
        ]
        start = time.perf_counter()
        process = subprocess.Popen([*call, *arguments], cwd=project)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        assert status == 0
        names = {path.relative_to(out) for path in Path(out).glob("reports/[!.]*/*")}
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3, names


def compare(title, earlier, arguments, rounds):
    runs = [[measure(project, arguments) for project in (ROOT, earlier)] for _ in range(rounds)]
    ours, theirs = (min(side, key=lambda run: run[0]) for side in zip(*runs, strict=True))
    gone = {name for name in theirs[3] - ours[3] if name.suffix != ".tex"}
    assert not gone, gone
    print(title)
    for index, name in enumerate(("wall seconds", "processor seconds", "megabytes")):
        ratio = ours[index] / theirs[index]
        print(f"  {name}: {ours[index]:.0f} against {theirs[index]:.0f}, a ratio of {ratio:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="a commit, or the folder of an installed checkout")
    parser.add_argument("--million", action="store_true", help="a million regression replicates")
    parser.add_argument("--rounds", type=int, default=2)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        earlier = Path(given.commit if Path(given.commit).is_dir() else scratch).resolve()
        if not (earlier / "Snakefile").exists():
            check_out(given.commit, earlier)
        if given.million:
            (config := Path(scratch, "million.yaml")).write_text(
                "{regression: {replicates: 1000000}, sgts: null, notebooks: false}"
            )
            files = ["--configfile", earlier / "config" / "config.yaml", config]
            compare("A million replicates of the scenarios a and b", earlier, files, given.rounds)
        else:
            compare("The default run", earlier, [], given.rounds)
