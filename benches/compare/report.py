"""Figures as text, Markdown tables and a chart."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape

MISSING = "–"
OUR_COLOUR, PEER_COLOUR = "#1f6feb", "#8b949e"
LABEL_WIDTH, BAR_WIDTH, VALUE_WIDTH, ROW_HEIGHT = 190, 440, 90, 24


def duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×"


def per_second(rate: float) -> str:
    return f"{rate:,.0f}/s" if rate > 99 else f"{rate:.3g}/s"


def mebibytes(count: float) -> str:
    return f"{count / 2**20:.1f} MiB"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def chart(panels: Mapping[str, Mapping[str, float]]) -> str:
    """A panel of bars for each measure, on one logarithmic scale that starts at 1 µs."""
    longest = max(seconds for bars in panels.values() for seconds in bars.values())
    decades = math.log10(longest / 1e-6)
    shapes, y = [], 0
    for title, bars in panels.items():
        y += ROW_HEIGHT + 8
        shapes.append(text(12, y, title, 'font-weight="bold"'))
        for name, seconds in sorted(bars.items(), key=lambda bar: bar[1]):
            y += ROW_HEIGHT
            width = max(2, BAR_WIDTH * math.log10(seconds / 1e-6) / decades)
            colour = OUR_COLOUR if name.startswith("snipbox") else PEER_COLOUR
            shapes += [
                text(LABEL_WIDTH - 8, y, name, 'text-anchor="end"'),
                f'<rect x="{LABEL_WIDTH}" y="{y - 13}" width="{width:.0f}" height="17" '
                + f'fill="{colour}"/>',
                text(LABEL_WIDTH + width + 6, y, duration(seconds)),
            ]
    y += ROW_HEIGHT + 4
    note = "Time for one run; shorter is better. The scale is logarithmic, from 1 µs."
    shapes.append(text(12, y, note, 'fill="#57606a" font-size="12"'))
    size = f'width="{LABEL_WIDTH + BAR_WIDTH + VALUE_WIDTH}" height="{y + 12}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
            + 'font-family="sans-serif" font-size="13" fill="#1f2328">',
            f'<rect {size} fill="#ffffff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
