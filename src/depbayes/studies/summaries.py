"""The aggregated scores of a study's runs, as tables."""

import pandas as pd

from depbayes.studies.plan import Entry
from depbayes.studies.scores import OVERALL
from depbayes.studies.sweeps import setting_label, value_label


def summary(entry: Entry, mode: str, *, overall: bool = False) -> pd.DataFrame:
    """A run's rows for each point, or else those averaged over the points."""
    rows = pd.read_parquet(entry.summary(mode))
    rows = rows[(rows["point"] == OVERALL) == overall].reset_index(drop=True)
    handed = [entry.run.handed(method, mode) for method in rows["method"]]
    return labelled(rows, entry, mode).assign(handed=handed)


def labelled(rows: pd.DataFrame, entry: Entry, mode: str) -> pd.DataFrame:
    leading = {**entry.identity, "sigma_mode": mode}
    return rows.assign(**leading)[[*leading, *rows.columns]]


def averages(entries: list[Entry]) -> pd.DataFrame:
    """Losses averaged over the points within each replicate, with the sweep's first key apart."""
    parts = []
    for entry in entries:
        (swept, value), *rest = entry.setting.items() or [("", "")]
        sweep = {"swept": swept, "value": value_label(value), "rest": setting_label(dict(rest))}
        parts += [summary(entry, mode, overall=True).assign(**sweep) for mode in entry.modes]
    table = pd.concat(parts, ignore_index=True).drop(columns=["point", "sampled", "sampled_se"])
    return table.rename(columns={"exact": "loss", "exact_se": "loss_se"})
