"""Text and numbers for LaTeX, with no package and in any font encoding."""

import math
import re
import unicodedata
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

from depbayes.plotting.names import SOME_FAILED, UNRELIABLE, wrapped


def _commands(characters: str, commands: str) -> dict[str, str]:
    return dict(zip(characters, commands.split(), strict=True))


# A line that began with [ or * would be read as a part of the `\\` before it.
_TEXT = _commands(
    '#%&_"\N{NO-BREAK SPACE}~^`[*–—‘’“”„ßæÆœŒıøØłŁ¡¿…£€©ΑΒΕΖΗΙΚΜΝΟΡΤΧ',
    r"""\# \% \& \textunderscore{} \texttt{\char34} ~ \textasciitilde{} \textasciicircum{} \`{} {[}
    {*} {--} {---} {`} {'} {``} {''} ,, \ss{} \ae{} \AE{} \oe{} \OE{} \i{} \o{} \O{} \l{} \L{} {!`}
    {?`} \ldots{} \pounds{} \texteuro{} \textcopyright{} A B E Z H I K M N O P T X""",
)
_MATH = _commands(
    "\\{}$|−<>≤≥≠≈±×÷·°′∞√∈∼∑∆→←∂ℓ⁄†‡§•αβγδεζηθικλμνξοπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
    r"""\backslash \{ \} \mathdollar | - < > \leq \geq \neq \approx \pm \times \div \cdot {}^\circ
    {}' \infty \surd \in \sim \Sigma \Delta \rightarrow \leftarrow \partial \ell / \dagger \ddagger
    \mathsection \bullet \alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa
    \lambda \mu \nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \varphi \chi \psi \omega \Gamma
    \Delta \Theta \Lambda \Xi \Pi \Sigma \Upsilon \Phi \Psi \Omega""",
)
_ACCENTS = _commands(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
    "` ' ^ ~ = u . \" r H v d c",
)
_MARKS = {UNRELIABLE: r"\ddagger", SOME_FAILED: r"\ast"}
_SCRIPTS = {"<super>": "^", "<sub>": "_"}

_EXACT = 1e-10  # A standard error below this share of its estimate is only rounding.
_PLAIN_PLACES = range(-7, 5)  # Powers of ten of a last digit that need no exponent.


def escaped(text: str, room: float = math.inf) -> str:
    """LaTeX that prints the text as it is. A word that is wider than ``room`` ems may be cut.

    A character that LaTeX's own fonts lack is printed as its code, such as [U+4E2D].
    """
    words = (wrapped(word, room, ems) for word in text.split())
    return " ".join(r"\allowbreak{}".join(map(_word, pieces)) for pieces in words)


def ems(text: str) -> float:
    """The width of plain text, a little generously for Computer Modern and Times."""
    return sum(map(_ems, text))


def superscript(mark: str) -> str:
    return mark and rf"\ensuremath{{^{{{_MARKS[mark]}}}}}"


def plain(number: str) -> str:
    """The LaTeX of a number as plain text."""
    text = number.replace(r"{\times}10^", "×10^").replace(r"\infty", "∞").replace("{-}", "−")
    return re.sub(r"\\ensuremath|[{}]", "", text)


def rounded(value: float, se: float | None) -> tuple[str, str]:
    """Both as LaTeX, to the standard error's first digit, or its second if the first is 1.

    Without an error, as for a formula, the value has four digits, and the second text is "".
    """
    place = _last_place(value, se)
    if se is None:
        return _number(value, place), ""
    if not math.isfinite(se):
        return _number(value, place), "?"
    return _number(value, place), "0" if se <= _EXACT * abs(value) else _number(se, place)


def rounded_interval(value: float, se: float, lower: float, upper: float) -> tuple[str, str]:
    """Outwards, to the digits of its estimate."""
    place = _last_place(value, se)
    return _number(lower, place, ROUND_FLOOR), _number(upper, place, ROUND_CEILING)


def _last_place(value: float, se: float | None) -> int:
    """The power of ten of the last digit to print."""
    if se is None or se <= _EXACT * abs(value):
        place = Decimal(f"{value:.3e}").adjusted() - 3 if value else 0
        return min(place, 0) if place in _PLAIN_PLACES else place  # 12350 would pass for exact.
    if not math.isfinite(se):  # One replicate says nothing of its own error.
        return Decimal(f"{value:.1e}").adjusted() - 1 if value else 0
    two_digits = Decimal(f"{se:.1e}")
    if two_digits.as_tuple().digits[0] == 1:
        return two_digits.adjusted() - 1
    return Decimal(f"{se:.0e}").adjusted()


def _number(value: float, place: int, rounding: str = ROUND_HALF_EVEN) -> str:
    if not math.isfinite(value):
        return r"\ensuremath{\infty}" if value > 0 else r"\ensuremath{-\infty}"
    number = Decimal(repr(float(value))).quantize(Decimal(1).scaleb(place), rounding)
    if place in _PLAIN_PLACES or not number:
        text = f"{number:zf}" if place in _PLAIN_PLACES else "0"
        return text.replace("-", r"\ensuremath{-}")
    digits, exponent = f"{number:e}".split("e")
    return rf"\ensuremath{{{digits}{{\times}}10^{{{int(exponent)}}}}}"


def _word(word: str) -> str:
    parts: list[str] = []
    for character in unicodedata.normalize("NFD", word):
        if character in _ACCENTS and parts:
            base = {"i": r"\i", "j": r"\j"}.get(parts[-1], parts[-1])
            parts[-1] = f"\\{_ACCENTS[character]}{{{base}}}"
        elif character == "\u0338" and parts:  # The stroke of ≠ and its like.
            parts[-1] = rf"\ensuremath{{\not{{}}}}{parts[-1]}"
        else:
            parts.append(_character(character))
    return re.sub(r"(?<!\{)([-',])(?=\1)", r"\1{}", "".join(parts))  # `--` would become a dash.


def _character(character: str) -> str:
    if character in _MATH:
        return rf"\ensuremath{{{_MATH[character]}}}"
    if character in _TEXT or " " <= character <= "~":
        return _TEXT.get(character, character)
    plain = unicodedata.normalize("NFKC", character)
    if plain == character or "U+" in _word(plain):
        return f"{{[}}U+{ord(character):04X}]"
    script = _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])
    small = rf"\ensuremath{{{{}}{script}{{\mbox{{\scriptsize {_word(plain)}}}}}}}"
    return small if script else _word(plain)


def _ems(character: str) -> float:
    if character in "–†":
        return 0.5
    if not character.isascii():
        letters = unicodedata.normalize("NFKD", character)
        count = sum(letter not in _ACCENTS for letter in letters)
        return 1.03 * count + 4.6 * _word(character).count("U+")
    if character in "MWm@%&#":
        return 1.03
    if character.isupper() or character in "w+=<>":
        return 0.79
    if character in " fijlrst().,:;'![]-":
        return 0.28 if character in "il.,:;'![]" else 0.39
    return 0.5 if character in "0123456789acegoz" else 0.56
