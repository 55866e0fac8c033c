"""A study's results, as its reports read them."""

from collections.abc import Callable, Sequence

from sv.studies import figures
from sv.studies.comparison import Comparison, Estimate, RowKey
from sv.studies.page import Cell, Page
from sv.studies.results import Row, format_cells

_GROUPS = {"f": "Female", "m": "Male", "all": "All"}
_MEASURES = (
    "condition",
    "system",
    "cllr",
    "min_cllr",
    "turned_away",
    "threshold",
    "false_accepts",
    "false_accepts_low",
    "false_accepts_high",
    "misses",
    "misses_low",
    "misses_high",
)
_DIFFERENCES = ("condition", "system", "other_condition", "other_system", "eer_difference", "low", "high")


def with_interval(estimate: Estimate, form: str = ".1f") -> tuple[str, str]:
    """Return a table's cell for a figure and its interval. No zero has a minus sign."""
    value, low, high = (format(round(number, 1) + 0.0, form) for number in estimate)
    return value, f"{low} to {high}"


class Study:
    """A study holds the rows of results.tsv, and the comparison of their scores.

    In each condition, systems are compared with the first of `baselines` that it has, or else with its first.
    """

    def __init__(self, rows: list[Row], comparison: Comparison, baselines: Sequence[str]) -> None:
        self.rows = rows
        self.comparison = comparison
        self.cells = {(row.condition, row.system, row.group): row for row in rows}
        self.conditions = list(dict.fromkeys(row.condition for row in rows))
        self._baselines = baselines
        self._differences: dict[tuple[RowKey, RowKey], Estimate] = {}

    def systems(self, *conditions: str) -> list[str]:
        """Return the systems that have a row in any of these conditions."""
        return list(dict.fromkeys(row.system for row in self.rows if row.condition in conditions))

    def eer(self, condition: str, system: str, group: str = "all") -> Estimate | None:
        """Return a row's EER, if there is such a row."""
        row = self.cells.get((condition, system, group))
        if not row:
            return None
        # Rounding results.tsv's figure a second time could disagree with the pictures in the last digit.
        value = self.comparison.measures[RowKey(condition, system)].eer if group == "all" else row.eer
        return Estimate(value, row.eer_low, row.eer_high)

    def baseline(self, condition: str) -> str:
        """Return the system that the others in a condition are compared with."""
        present = self.systems(condition)
        return next((system for system in self._baselines if system in present), present[0])

    def difference(self, key: RowKey, against: RowKey) -> Estimate:
        """Return one row's EER less another's, and keep it for format_differences."""
        self._differences[key, against] = self.comparison.difference(key, against)
        return self._differences[key, against]

    def eer_table(
        self, page: Page, caption: str, columns: dict[str, str], systems: list[str],
        printed: Callable[[str, str, str], str] = lambda *_: "",
    ) -> None:  # fmt: skip
        """Add the EERs by gender. `columns` maps headings to conditions; `printed` gives a paper's value, if any."""

        def cell(condition: str, system: str, group: str) -> Cell:
            eer = self.eer(condition, system, group)
            return (*with_interval(eer), *printed(condition, system, group).splitlines()) if eer else ""

        groups = [group for group in _GROUPS if any(row.group == group for row in self.rows)]
        rows: list[list[Cell]] = [
            [_GROUPS[group] * (system == systems[0]), system, *(cell(each, system, group) for each in columns.values())]
            for group in groups
            for system in systems
        ]
        page.table(["Speakers", "System", *columns], rows, caption, headings=2)

    def det(self, page: Page, condition: str, systems: list[str], name: str) -> None:
        """Add these systems' DET curves, as the figure det_NAME."""
        rocs = {system: self.comparison.roc(RowKey(condition, system)) for system in systems}
        page.figure(f"det_{name}", figures.det_figure(rocs, condition), f"DET curves for {condition}")

    def format_measures(self) -> str:
        """Return the text of measures.tsv. A row that carries no threshold has empty cells for it."""
        lines: list[Sequence[object]] = [_MEASURES]
        for key, measures in self.comparison.measures.items():
            line: list[object] = [*key, measures.cllr, measures.min_cllr, measures.turned_away]
            if carried := measures.carried:
                line += [f"{carried.threshold:.9g}", *carried.false_accepts, *carried.misses]
            lines.append(line + [""] * (len(_MEASURES) - len(line)))
        return format_cells(lines, names=2)

    def format_differences(self) -> str:
        """Return the text of differences.tsv, which has every difference that the report shows."""
        lines = [(*key, *against, *estimate) for (key, against), estimate in self._differences.items()]
        return format_cells([_DIFFERENCES, *lines], names=4)
