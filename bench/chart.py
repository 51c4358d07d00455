"""The README's chart: a panel of bars for each thing that a user feels."""

from bench.agent import Figures, rounded

_PANEL, _LABELS, _BAR, _LINE = 430, 100, 260, 21


def _panel(title: str, figures: Figures, x: int, y: int) -> list[str]:
    parts = [f'<text x="{x}" y="{y}" font-weight="bold">{title[0].upper()}{title[1:]}</text>']
    for place, (name, value) in enumerate(sorted(figures.items(), key=lambda pair: pair[1]), 1):
        line, width = y + place * _LINE, max(round(_BAR * value / max(figures.values())), 2)
        colour = "#d97706" if name == "Baton" else "#9ca3af"
        parts += (
            f'<text x="{x}" y="{line}">{name}</text>',
            f'<rect x="{x + _LABELS}" y="{line - 12}" width="{width}" height="14" fill="{colour}"/>',
            f'<text x="{x + _LABELS + width + 6}" y="{line}">{rounded(value)}</text>',
        )
    return parts


def chart(panels: dict[str, Figures]) -> str:
    """`panels` gives each agent's figure under each title."""
    height = (max(map(len, panels.values())) + 2) * _LINE
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * _PANEL}" height="{(len(panels) + 1) // 2 * height}"'
        ' font-family="sans-serif" font-size="13" fill="#1f2937">',
        '<rect width="100%" height="100%" rx="6" fill="#ffffff"/>',
    ]
    for number, (title, figures) in enumerate(panels.items()):
        parts += _panel(title, figures, 16 + number % 2 * _PANEL, 26 + number // 2 * height)
    return "\n".join([*parts, "</svg>\n"])
