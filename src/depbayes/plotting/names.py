"""What a reader sees in place of the config's names, in figures and in typeset tables."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

MODES = {"known": "Σ known", "estimated": "Σ estimated", "ar": "Σ fitted as AR(p)"}
# The columns of `measures.csv` that tell its rows apart, beside the swept keys.
FACTORS = {
    "study": "Study",
    "scenario": "Scenario",
    "design": "Design",
    "estimand": "Estimand",
    "n": "n",
    "sigma_mode": "Σ",
    "method": "Method",
    "measure": "Measure",
}
USES_TRUTH, UNRELIABLE, SOME_FAILED = "†", "‡", "*"
MONTE_CARLO, SAMPLING = "Monte Carlo", "sampling"
NOTES = {
    USES_TRUTH: "† Uses true parameter values.",
    UNRELIABLE: "‡ Failed on more than 1% of the replicates.",
    SOME_FAILED: "* Some replicates failed; the estimate uses the others.",
}


@dataclass(frozen=True)
class Names:
    """One study's labels, by name. A method's place in ``methods`` fixes its colour and marker.

    ``swept`` labels the swept keys, and ``factors`` the other factors. The last two fields say what
    `measures.csv` does not: the label and level of a figure's dotted line, by
    `STUDY/SCENARIO/SETTING/MEASURE`; and the true values that a method is handed, by
    `STUDY/SCENARIO/SETTING/MODE/METHOD`.
    """

    methods: dict[str, str] = field(default_factory=dict)
    scenarios: dict[str, str] = field(default_factory=dict)
    measures: dict[str, str] = field(default_factory=dict)
    swept: dict[str, str] = field(default_factory=dict)
    estimands: dict[str, str] = field(default_factory=dict)
    factors: dict[str, str] = field(default_factory=FACTORS.copy)
    lines: dict[str, tuple[str, float]] = field(default_factory=dict)
    handed: dict[str, str] = field(default_factory=dict)

    def method(self, name: str) -> str:
        """Its label, and its name too if another method has the same label."""
        return distinct_label(self.methods, name)

    def values(self, setting: str) -> dict[str, str]:
        """By key, the values of a setting such as `times=2, delta=1`."""
        keys = "|".join(map(re.escape, self.swept))
        _, *parts = re.split(f"(?:^|, )({keys})=", setting)
        return dict(zip(parts[::2], parts[1::2], strict=True))

    def setting(self, setting: str) -> str:
        values = self.values(setting)
        return ", ".join(f"{self.swept[key]} = {value}" for key, value in values.items())


def short_keys(keys: Collection[str]) -> dict[str, str]:
    """By swept key, its last part if no other factor has that name, and else all of it."""
    last = {key: key.rpartition(".")[2] for key in keys}
    taken = [*FACTORS, "setting", *last.values()]
    return {key: x if taken.count(x) == 1 and not x.isdigit() else key for key, x in last.items()}


def distinct_label(labels: dict[str, str], name: str) -> str:
    label = labels.get(name, name)
    return f"{label} ({name})" if list(labels.values()).count(label) > 1 else label


def mode_label(mode: object) -> str:
    return MODES.get(str(mode), str(mode))


def with_mode(label: str, mode: object, modes: Iterable[object]) -> str:
    """The label and the Σ mode, unless that is the only one of the ``modes`` shown."""
    return ", ".join(filter(None, (label, mode_label(mode)))) if len(set(modes)) > 1 else label


def with_errors_named(text: str, errors: Iterable[str]) -> str:
    """A text that speaks of Monte Carlo errors, reworded for results with these kinds of errors."""
    kinds = set(errors)
    if SAMPLING not in kinds or MONTE_CARLO not in text:
        return text
    name = SAMPLING if len(kinds) == 1 else f"{MONTE_CARLO} (or, on real data, {SAMPLING})"
    text = text.replace(MONTE_CARLO, name)
    return f"{text[0].upper()}{text[1:]} Sampling errors allow for serial dependence."


def one_draw_note(table: Any) -> str:
    """Says which rows of a table rest on one random draw, from its column `drawn`."""
    if not any(table.get("drawn", ())):
        return ""
    keys = [key for key in ("scenario", "design") if len(set(table.get(key, ()))) > 1]
    named = (
        f"of the {drawn}"
        + f" ({', '.join(map('/'.join, rows[keys].drop_duplicates().to_numpy()))})"
        * (bool(keys) and len(rows) < len(table))
        for drawn, rows in table.groupby("drawn", sort=False)
        if drawn
    )
    ending = "Standard errors leave out the spread between draws."
    return f"Results are for one random draw {', and '.join(named)}. {ending}"


def wrapped(text: str, room: float, width_of: Callable[[str], float]) -> list[str]:
    """Lines no wider than ``room``. A word is cut only if it is too wide for a line of its own."""
    lines: list[str] = []
    for word in filter(None, text.split(" ")):
        if lines and width_of(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
            continue
        while len(word) > 1 and width_of(word) > room:
            cut = next(end for end in range(1, len(word)) if width_of(word[: end + 1]) > room)
            lines.append(word[:cut])
            word = word[cut:]
        lines.append(word)
    return lines
