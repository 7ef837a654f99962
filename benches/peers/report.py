"""From recorded results to the tables and the chart of the performance page."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena import OURS

MARKS = ("<!-- results -->", "<!-- end of results -->")
CHARTED = ("Training", "Prediction, rows", "SHAP")


@dataclass(frozen=True)
class Row:
    """Ours beside the best peer. There is no ratio if either has no figure that stands."""

    table: str
    ours: float | None
    peer: str
    theirs: float | None
    remark: str

    @staticmethod
    def of(table: str, line: dict[str, Any]) -> "Row":
        peers = {name: figure for name, figure in line["figures"].items() if name != OURS}
        is_memory = line["event"].endswith("bytes") and "xgboost" in peers
        best = "xgboost" if is_memory else min(peers, key=peers.__getitem__, default="")
        crashed = sorted(
            {name.split(",")[0] for name in line["crashed"]} - {name.split(",")[0] for name in peers}
        )
        remark = "; ".join(filter(None, [line["fault"], *(f"{name} failed" for name in crashed)]))
        return Row(table, None if line["fault"] else line["figures"].get(OURS), best, peers.get(best), remark)

    def ratio(self) -> float | None:
        return self.theirs / self.ours if self.ours and self.theirs else None


def read(results: Path) -> dict[str, list[Row]]:
    """The rows of each event. A later line replaces an earlier one for the same event and table."""
    events: dict[str, dict[str, Row]] = {}
    for text in results.read_text().splitlines():
        line = json.loads(text)
        event, _, table = line["event"].partition("|")
        events.setdefault(event, {})[table or line["table"]] = Row.of(table or line["table"], line)
    return {event: list(rows.values()) for event, rows in events.items()}


def _figure(value: float | None, event: str) -> str:
    if value is None:
        return ""
    if event.endswith("bytes"):
        return f"{value / 2**30:.2f} GiB"
    return f"{value:.3g} s" if value >= 0.9995 else f"{value * 1e3:.3g} ms"


def _table(event: str, rows: list[Row]) -> str:
    lines = [
        f"### {event.removesuffix(', bytes')}",
        "",
        "| | clboost | Best other | | Ratio | |",
        "|---|--:|--:|---|--:|---|",
    ]
    for row in rows:
        ratio = row.ratio()
        cells = [row.table, _figure(row.ours, event), _figure(row.theirs, event), row.peer]
        lines.append(f"| {' | '.join([*cells, f'{ratio:.3g}x' if ratio else '', row.remark])} |")
    return "\n".join(lines)


def _chart(events: dict[str, list[Row]], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    charted = {event: rows for event, rows in events.items() if event.startswith(CHARTED)}
    if not charted:
        return
    figure = Figure(figsize=(9, 1 + 0.5 * len(charted)), layout="constrained")
    axes = figure.subplots()
    tables = list(dict.fromkeys(row.table for rows in charted.values() for row in rows))
    for table, marker in zip(tables, "osD^vP*Xph<>", strict=False):
        found = [
            (row.ratio(), at)
            for at, rows in enumerate(charted.values())
            for row in rows
            if row.table == table
        ]
        axes.plot(*zip(*found, strict=True), marker, label=table, alpha=0.85)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(2, color="grey", linewidth=1, linestyle=":")
    axes.set(xscale="log", xlabel="times the speed of the fastest peer", ylim=(len(charted) - 0.5, -0.5))
    axes.set_yticks(range(len(charted)), list(charted))
    axes.set_xticks([1, 2, 3, 5, 10, 20], ["1", "2", "3", "5", "10", "20"])
    axes.minorticks_off()
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "clboost"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def write(results: Path, page: Path) -> None:
    events = read(results)
    tables = "\n\n".join(_table(event, rows) for event, rows in events.items())
    print(tables)
    between = re.compile(".*".join(MARKS), re.DOTALL)
    page.write_text(between.sub(lambda _: f"{MARKS[0]}\n\n{tables}\n\n{MARKS[1]}", page.read_text()))
    _chart(events, page.with_suffix(".svg"))
