"""Ratings as an SVG picture: a row for each player, with a dot on a bar that spans the interval."""

import math
from collections.abc import Collection, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gobot.settings.ranks import Rating

ROW, MARGIN, CHARACTER_WIDTH, SCALE_WIDTH = 18, 24, 7, 520  # pixels
PLAIN, MARKED, GRID = "#2166ac", "#b2182b", "#ddd"
CAPTION = "Elo, with 95% intervals"


def is_plot(content: bytes) -> bool:
    """Return whether `plot_ratings` drew this file."""
    return content.startswith(b"<svg xmlns=") and f">{CAPTION}</text>".encode() in content


def plot_ratings(ratings: Sequence[Rating], marked: Collection[str] = ()) -> bytes:
    low, high = min(rating.low for rating in ratings), max(rating.high for rating in ratings)
    tick = next(tick for tick in (25, 50, 100, 250, 500, 1000, 2500, 10_000) if high - low <= 10 * tick)
    ticks = range(math.floor(low / tick) * tick, math.ceil(high / tick) * tick + 1, tick)
    left = MARGIN + CHARACTER_WIDTH * max(len(rating.name) for rating in ratings)
    width, bottom = left + SCALE_WIDTH + MARGIN, ROW * (len(ratings) + 1)
    picture = Element("svg", xmlns="http://www.w3.org/2000/svg", style="font: 12px sans-serif")
    picture.attrib |= {"width": str(width), "height": str(bottom + 2 * MARGIN)}

    def draw(shape: str, text: str | None = None, **attributes: object) -> None:
        named = {key.replace("_", "-"): str(value) for key, value in attributes.items()}
        SubElement(picture, shape, named).text = text

    def x_of(elo: float) -> int:
        return left + round(SCALE_WIDTH * (elo - ticks[0]) / (ticks[-1] - ticks[0]))

    draw("rect", width="100%", height="100%", fill="white")
    for elo in ticks:
        draw("line", x1=x_of(elo), x2=x_of(elo), y1=ROW // 2, y2=bottom, stroke=GRID)
        draw("text", str(elo), x=x_of(elo), y=bottom + 14, text_anchor="middle")
    draw("text", CAPTION, x=left + SCALE_WIDTH // 2, y=bottom + 34, text_anchor="middle")
    for row, rating in enumerate(sorted(ratings, key=lambda rating: -rating.elo), 1):
        y, color = ROW * row, MARKED if rating.name in marked else PLAIN
        name = "".join(filter(str.isprintable, rating.name))  # XML has no way to write a control character
        draw("text", name, x=left - 10, y=y + 4, text_anchor="end", fill=color)
        draw("line", x1=x_of(rating.low), x2=x_of(rating.high), y1=y, y2=y, stroke=color)
        draw("circle", cx=x_of(rating.elo), cy=y, r=4, fill=color)
    indent(picture, "")
    return tostring(picture) + b"\n"
