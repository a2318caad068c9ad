# SPDX-License-Identifier: BSD-2-Clause
"""The results as a table and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields

from .figures import FIGURES, SECTIONS, Budget, Figure, Section, Times, limit, misses
from .results import BARE, CASES, DIRECT, GICS, KVM, MODES, VIRTUAL, XEN, Result, Value

JSON_FORMAT = 1
SYSTEM_TITLES = {
    BARE: "Bare metal",
    **dict(zip(CASES, ("Solo", "+interference", "+colors", "+hypervisor colors"), strict=True)),
    VIRTUAL: "Virtual",
    DIRECT: "Direct",
    XEN: "Xen",
    KVM: "KVM and QEMU",
    "jailhouse": "Jailhouse (quoted)",
    "bao": "Bao (quoted)",
    "kvm": "KVM (quoted)",
}
ONLY_MODE_TITLE = "Bulkhead"
TAILS = ("p99", "max")
LEGEND = "Medians, as GICv3 / GICv2, in instructions under QEMU unless a title says otherwise."


@dataclass(frozen=True)
class Report:
    versions: dict[str, str]
    results: list[Result]

    def to_json(self) -> str:
        entries = [
            asdict(result)
            | {
                "unit": FIGURES[result.figure].unit,
                "budget": limit(result, self.results),
                "missed": misses(result, self.results),
            }
            for result in self.results
        ]
        whole = {"format": JSON_FORMAT, "versions": self.versions, "results": entries}
        return json.dumps(whole, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Report":
        whole = json.loads(text)
        results = [
            Result(**{field.name: entry[field.name] for field in fields(Result)})
            for entry in whole["results"]
            if entry["figure"] in FIGURES
        ]
        return cls(whole["versions"], results)


def _number(value: Value | None, unit: str) -> str:
    if value is None or isinstance(value, str):
        return value or "-"
    if unit == "%":
        return f"{value:g}%"
    if unit == "misses":
        return f"{value:,.1f}"
    return f"{value / 1e6:,.1f} M" if value >= 1e6 and unit != "bytes" else f"{value:,.0f}"


def _budget(figure: Figure) -> str:
    def words(budget: Budget) -> str:
        if isinstance(budget, Times):
            multiple = f"{budget.factor} x {budget.figure.split('.')[1]}"
            return "unchanged" if budget.factor == 1 else multiple
        return _number(budget, figure.unit)

    by_mode = {mode: words(budget) for mode, budget in figure.budgets.items()}
    if len(set(by_mode.values())) == 1:
        return next(iter(by_mode.values()))
    return ", ".join(f"{text} {mode}" for mode, text in by_mode.items())


def entry_of(found: Sequence[Result], statistic: str) -> str:
    """One system's results for one figure."""
    if not found:
        return ""
    unit = FIGURES[found[0].figure].unit
    by_gic = {result.gic: _number(getattr(result, statistic), unit) for result in found}
    return by_gic.get(None) or " / ".join(by_gic.get(gic, "-") for gic in GICS)


def _verdict(figure: Figure, results: Sequence[Result]) -> str:
    judged = [r for r in results if r.figure == figure.name and limit(r, results) is not None]
    missed = sorted({result.system for result in judged if misses(result, results)})
    return f"NO: {', '.join(missed)}" if missed else "yes" if judged else ""


def columns_of(section: Section, results: Sequence[Result]) -> dict[str, list[str]]:
    """The section's columns by title, without those that would be empty."""
    figures = [f for f in section.figures if any(r.figure == f.name for r in results)]

    def column(system: str, statistic: str = "value") -> list[str]:
        own = [result for result in results if result.system == system]
        return [entry_of([r for r in own if r.figure == f.name], statistic) for f in figures]

    has_modes = any(column(DIRECT))
    columns = {
        "Figure": [figure.name.split(".")[1] for figure in figures],
        "What": [figure.meaning for figure in figures],
    }
    for system, title in SYSTEM_TITLES.items():
        columns[ONLY_MODE_TITLE if system == VIRTUAL and not has_modes else title] = column(system)
        if section.tails and system in MODES:
            columns |= {f"{title} {tail}": column(system, tail) for tail in TAILS}
        if system == DIRECT:
            columns["Budget"] = [_budget(figure) for figure in figures]
            columns["Met"] = [_verdict(figure, results) for figure in figures]
    return {title: entries for title, entries in columns.items() if any(entries)}


def table(results: Sequence[Result]) -> str:
    """Every section that has results, for a terminal."""
    lines = [LEGEND]
    for section in SECTIONS:
        if columns := columns_of(section, results):
            padded = [
                [entry.ljust(max(map(len, [title, *entries]))) for entry in (title, *entries)]
                for title, entries in columns.items()
            ]
            lines += ["", f"== {section.title}"]
            lines += ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join(lines)


def missed_budgets(results: Sequence[Result]) -> list[str]:
    return [
        f"{result.figure}, {result.system}{gic}: {_number(result.value, unit)} "
        f"against {_number(limit(result, results), unit)}"
        for result in results
        if misses(result, results)
        for unit in [FIGURES[result.figure].unit]
        for gic in [f", GICv{result.gic}" if result.gic else ""]
    ]
