"""What a reader sees in place of the config's names, in figures and in typeset tables."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

MODES = {"known": "Σ known", "estimated": "Σ estimated", "ar": "Σ fitted as AR(p)"}
HANDED, UNRELIABLE = "†", "‡"
NOTES = {
    HANDED: "† Is handed part of the truth.",
    UNRELIABLE: "‡ Failed on more than 1% of the replicates.",
}


@dataclass(frozen=True)
class Names:
    """One study's labels, by name. A method's place in ``methods`` fixes its colour and marker."""

    methods: dict[str, str] = field(default_factory=dict)
    scenarios: dict[str, str] = field(default_factory=dict)
    measures: dict[str, str] = field(default_factory=dict)
    swept: dict[str, str] = field(default_factory=dict)

    def pairs(self, setting: str) -> list[tuple[str, str]]:
        """The label and the value of each key of a setting, such as `times=2, delta=1`."""
        keys = "|".join(map(re.escape, self.swept))
        _, *parts = re.split(f"(?:^|, )({keys})=", setting)
        return [(self.swept[key], text) for key, text in zip(parts[::2], parts[1::2], strict=True)]

    def setting(self, setting: str) -> str:
        return ", ".join(f"{label} = {value}" for label, value in self.pairs(setting))


def mode_label(mode: object) -> str:
    return MODES.get(str(mode), str(mode))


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
