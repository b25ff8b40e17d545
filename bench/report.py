"""Prints measurements as Markdown tables, one for each group."""

import itertools
import math
import statistics

from entrants import ONE_RANK, PEAK, TENON
from measure import Measurement, Result


def significant(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def with_spread(values: list[float], scale: float = 1) -> str:
    figures = (statistics.median(values), min(values), max(values))
    return "{} ({} to {})".format(*(significant(figure * scale) for figure in figures))


def contenders(results: list[Result]) -> list[Result]:
    """All of Tenon's results, then each rival's fastest."""
    fastest: dict[str, Result] = {}
    for result in results:
        if result.engine not in (TENON, PEAK):
            best = fastest.get(result.engine, result)
            fastest[result.engine] = min(best, result, key=lambda each: each.median)
    return [result for result in results if result.engine == TENON] + list(fastest.values())


def row(measurement: Measurement, result: Result) -> dict[str, str]:
    case, tenon = measurement.case, measurement.results[0]
    is_network = measurement.group == "networks"
    unit, scale = ("ns", 1e9) if measurement.group == "overhead" else ("ms", 1e3)
    cells = {"Case": case.name}
    if is_network:
        cells["Batch"] = str(case.batch)
    cells["Engine"] = ", ".join(filter(None, [result.engine, result.variant]))
    cells[f"{unit} a step"] = with_spread(result.round_seconds, scale)
    for peak in (each for each in measurement.results if each.engine == PEAK):
        # One step of the peak's worker is one operation, or one byte.
        work = case.bytes_moved or case.flop
        rate, share = ("GB/s", "bandwidth") if case.bytes_moved else ("GFLOP/s", "FMA peak")
        cells[rate] = significant(work / result.median / 1e9)
        cells[f"% of {share}"] = with_spread(peak.over(result), 100 * work)
    if is_network:
        cells["Peak MB"] = f"{result.peak_bytes / 1e6:.0f}"
    if measurement.group == "ranks":
        ranks = 1 if result.variant == ONE_RANK else 2
        cells["Cores"] = str(ranks)
        cells["Examples a second"] = significant(ranks * case.batch / result.median)
        ratio = "" if result is tenon else with_spread(result.over(tenon), 2 / ranks)
        return cells | {"Throughput of Tenon's 2 ranks over this": ratio}
    cells["Time over Tenon's"] = "" if result is tenon else with_spread(result.over(tenon))
    return cells


def print_table(rows: list[dict[str, str]]) -> None:
    head, body = list(rows[0]), [list(cells.values()) for cells in rows]
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    print()
    for line in [head, ["-" * width for width in widths], *body]:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")


def print_report(measurements: list[Measurement], cpu: str, threads: int) -> None:
    results = [result for measurement in measurements for result in measurement.results]
    versions = {result.engine: result.version for result in results if result.engine != PEAK}
    engines = ", ".join(f"{engine} {version}" for engine, version in versions.items())
    print(f"\n{engines} on {cpu}; threads: {threads}.")
    print("Medians of the rounds, with the least and the most.")
    for label, unit in (("FMA peak", "GFLOP/s"), ("Memory bandwidth", "GB/s")):
        alike = [each for each in measurements if bool(each.case.bytes_moved) == (unit == "GB/s")]
        if peaks := [peak for each in alike for peak in each.results if peak.engine == PEAK]:
            rates = [1e-9 / seconds for peak in peaks for seconds in peak.round_seconds]
            print(f"{label} ({peaks[0].version}): {with_spread(rates)} {unit}.")
    for _, group in itertools.groupby(measurements, lambda measurement: measurement.group):
        print_table([row(each, result) for each in group for result in contenders(each.results)])
    ratios = [
        statistics.median(result.over(each.results[0]))
        for each in measurements
        for result in each.results
        if each.group == "models" and each.case.dtype == "float32"
        if result.engine == "ONNX Runtime"
    ]
    if len(ratios) > 1:
        mean = significant(statistics.geometric_mean(ratios))
        print(f"\nONNX Runtime's time over Tenon's, geometric mean of the float models: {mean}.")
