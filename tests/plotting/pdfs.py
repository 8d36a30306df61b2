"""What a PDF really holds, by an independent reader; and what a LaTeX table does."""

import math
import re

from pypdf import PdfReader


def width_of(path):
    """In inches."""
    return float(PdfReader(path).pages[0].mediabox.width) / 72


def text_of(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def text_sizes(path):
    """In points, of each piece of text on the first page."""
    sizes = []

    def note(text, page_matrix, text_matrix, font, size):
        if text.strip():
            sizes.append(size * math.hypot(*page_matrix[:2]) * math.hypot(*text_matrix[:2]))

    PdfReader(path).pages[0].extract_text(visitor_text=note)
    return sizes


def are_fonts_embedded(path):
    """As TrueType, since journals refuse Type 3."""
    fonts = PdfReader(path).pages[0]["/Resources"]["/Font"].values()
    inner = [font.get_object()["/DescendantFonts"][0].get_object() for font in fonts]
    return bool(inner) and all("/FontFile2" in font["/FontDescriptor"] for font in inner)


def rows_in(*tables):
    """The cells of each line, without the commands that only place them."""
    text = re.sub(r"\\hspace\*\{.*?\}|\\cmidrule.*", "", "\n".join(tables))
    text = re.sub(r"\\multicolumn\{\d+\}\{(?:@\{\}|\w)+\}\{(.*?)\}(?= & | \\\\)", r"\1", text)
    lines = re.findall(r"(.+) \\\\$", text.replace(r"\ensuremath{-}", "-"), re.MULTILINE)
    return [line.split(" & ") for line in lines]
