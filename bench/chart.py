"""Draws times, relative to Tenon's, from a file that ./run bench --json saved."""

import argparse
import json
import math
import statistics
from html import escape
from pathlib import Path
from typing import Any

from entrants import TENON
from measure import BUSY, Result
from report import contenders

WIDTH, MARGIN, TOP = 720, 20, 76
PLOT_LEFT, PLOT_WIDTH = 230, 420
BAR, ROW, GROUP_GAP = 14, 20, 16

INK, MUTED, GRID = "#1f2328", "#59636e", "#e1e4e8"
TENON_FILL, RIVAL_FILL = "#1a6fd4", "#aab4bf"

# For each network, each engine's ratios to Tenon, round by round.
Ratios = dict[str, dict[str, list[float]]]


TITLES = {
    "networks": "Time of a training step, relative to Tenon (shorter is faster)",
    "models": "Time of an inference, relative to Tenon (past 1, Tenon is faster)",
}


def ratios_in(saved: dict[str, Any], group: str) -> Ratios:
    ratios = {}
    for measurement in saved["measurements"]:
        if measurement["group"] == group:
            results = [Result(**each) for each in measurement["results"] if each["variant"] != BUSY]
            ratios[measurement["case"]["name"]] = {
                result.engine: result.over(results[0])
                for result in contenders(results)
                # With so many models, Tenon's own bars would only repeat the line at 1.
                if group == "networks" or result.engine != TENON
            }
    return ratios


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}"/>'


def bar(engine: str, ratios: list[float], middle: float, scale: float) -> list[str]:
    median = statistics.median(ratios)
    least, most = (PLOT_LEFT + ratio * scale for ratio in (min(ratios), max(ratios)))
    fill = TENON_FILL if engine == TENON else RIVAL_FILL
    return [
        text(PLOT_LEFT - 8, middle + 4, engine, 'text-anchor="end"'),
        f'<rect x="{PLOT_LEFT}" y="{middle - BAR / 2}" width="{median * scale:.1f}"'
        f' height="{BAR}" fill="{fill}"/>',
        line(least, middle, most, middle, INK),
        text(most + 6, middle + 4, f"{median:.2f}"),
    ]


def draw(ratios: Ratios, title: str, machine: str) -> str:
    longest = max(max(rounds) for engines in ratios.values() for rounds in engines.values())
    tick = next(step for step in (1, 2, 5, 10, 20, 50, longest) if longest / step <= 8)
    ticks = math.ceil(longest / tick)
    scale = PLOT_WIDTH / (ticks * tick)

    bars, y = [], TOP
    for network, engines in ratios.items():
        bars.append(text(MARGIN, y + ROW / 2 + 4, network, 'font-weight="bold"'))
        for engine, rounds in engines.items():
            bars += bar(engine, rounds, y + ROW / 2, scale)
            y += ROW
        y += GROUP_GAP if len(engines) > 1 else 0
    y += GROUP_GAP if len(engines) == 1 else 0

    grid = []
    for index in range(ticks + 1):
        x = PLOT_LEFT + index * tick * scale
        grid.append(line(x, TOP - 4, x, y - GROUP_GAP + 4, MUTED if index * tick == 1 else GRID))
        grid.append(text(x, y + 4, f"{index * tick:g}", f'text-anchor="middle" fill="{MUTED}"'))

    height = y + MARGIN
    subtitle = f"{machine}. Bars are medians; lines span the rounds."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{INK}">',
        f"<title>{title}</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        text(MARGIN, 32, title, 'font-size="16" font-weight="bold"'),
        text(MARGIN, 52, subtitle, f'fill="{MUTED}"'),
        *grid,
        *bars,
        "</svg>\n",
    ]
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the saved JSON file")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    parser.add_argument("--group", choices=TITLES, default="networks", help="(default: networks)")
    options = parser.parse_args()
    try:
        saved = json.loads(options.results.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {options.results}: {error}")
    ratios = ratios_in(saved, options.group)
    if not ratios:
        parser.error(f"{options.results} has no result for any of the {options.group}")
    machine = f"{saved['cpu']}; threads: {saved['threads']}"
    options.chart.write_text(draw(ratios, TITLES[options.group], machine), encoding="utf-8")


if __name__ == "__main__":
    main()
