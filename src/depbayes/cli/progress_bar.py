"""Running Snakemake behind one progress bar of replicates."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from tqdm import tqdm

from depbayes.jobs.progress import VARIABLE, read_progress

_SECONDS_BETWEEN_UPDATES = 0.25
_FORMAT = "{desc}{percentage:3.0f}%|{bar}| {n:,}/{total:,} replicates [{elapsed}, {remaining} left]"
# Snakemake prints these even when it is told to be quiet about its jobs.
_ROUTINE = (
    *("Assuming unrestricted", "Building DAG", "Using ", "Provided ", "Rules claiming"),
    *("Group jobs:", "Conda environments:", "Select jobs", "Execute ", "Removing temporary"),
    *("Complete log", "Updating checkpoint", "Job stats", "Elapsed time"),
)


def run_with_progress_bar(call: list[str], out: Path) -> int:
    """Returns Snakemake's exit code. Its errors and warnings are printed above the bar."""
    (out / ".snakemake").mkdir(exist_ok=True)  # A cluster's nodes can reach this folder.
    with NamedTemporaryFile(dir=out / ".snakemake", prefix="depbayes-progress-") as file:
        snakemake = subprocess.Popen(
            [*call, "--quiet", "rules", "progress", "host"],
            env=os.environ | {VARIABLE: str(Path(file.name).absolute())},
            stderr=subprocess.PIPE,
            errors="replace",
        )
        signal.signal(signal.SIGINT, lambda *_: None)  # The terminal sends it to Snakemake too.
        signal.signal(signal.SIGTERM, lambda *_: snakemake.terminate())
        printer = threading.Thread(target=_pass_on, args=[snakemake.stderr], daemon=True)
        printer.start()
        _show(file, snakemake)
        printer.join(timeout=5)
    return snakemake.returncode


def _show(progress: IO[bytes], snakemake: "subprocess.Popen[str]") -> None:
    bar, text = None, b""
    while snakemake.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            snakemake.wait(_SECONDS_BETWEEN_UPDATES)
        text += progress.read()
        done, total = read_progress(text.splitlines())
        if total:
            if bar is None:  # Some terminals report no size, and tqdm would then show nothing.
                width = shutil.get_terminal_size().columns - 1
                bar = tqdm(total=total, bar_format=_FORMAT, ncols=width, nrows=2, disable=None)
            bar.total, bar.n = total, done
            bar.set_description_str("Simulating " if done < total else "Publishing ")
    if bar is not None:
        bar.desc, bar.leave = "Stopped ", bool(snakemake.returncode)  # Else the verdicts come last.
        bar.close()


def _pass_on(lines: IO[str]) -> None:
    for line in lines:
        if line.strip() and not line.startswith(_ROUTINE):
            tqdm.write(line.rstrip("\n"), file=sys.stderr)
