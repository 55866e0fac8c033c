"""The sections that every recipe's report has."""

from collections.abc import Callable

from sv.studies import figures
from sv.studies.comparison import CLEAN_FALSE_ACCEPT, RowKey
from sv.studies.page import Cell, Page
from sv.studies.study import Study, with_interval

_MOST_CURVES = 8  # in one figure


def grid(page: Page, study: Study, caption: str, cell: Callable[[RowKey], Cell | None]) -> None:
    """Add a table of cell(row) for each condition and system, less the lines and columns that would be empty."""
    cells = {key: text for key in study.comparison.measures if (text := cell(key))}
    conditions = list(dict.fromkeys(key.condition for key in cells))
    systems = list(dict.fromkeys(key.system for key in cells))
    if not cells:
        return
    # The longer list runs down the page.
    if len(systems) > len(conditions):
        header = ["System", *conditions]
        rows = [[system, *(cells.get(RowKey(each, system), "") for each in conditions)] for system in systems]
    else:
        header = ["Condition", *systems]
        rows = [[condition, *(cells.get(RowKey(condition, each), "") for each in systems)] for condition in conditions]
    page.table(header, rows, caption)


def difference_cell(study: Study, key: RowKey, against: RowKey) -> Cell:
    """Return the cell for one row's EER less another's. A star marks an interval that leaves out zero."""
    if against not in study.comparison.measures or against == key:
        return ""
    difference = study.difference(key, against)
    value, bounds = with_interval(difference, "+.1f")
    return value + " *" * (difference.low > 0 or difference.high < 0), bounds


def heat_map(page: Page, study: Study) -> None:
    """Add every row's EER as one picture."""
    eers = {key: measures.eer for key, measures in study.comparison.measures.items()}
    figure = figures.heat_figure(study.conditions, study.systems(*study.conditions), eers)
    page.figure("heat_map", figure, "The EER of each system in each condition")


def baseline_differences(page: Page, study: Study) -> None:
    """Add each system's paired difference from its condition's baseline."""
    baselines = {condition: study.baseline(condition) for condition in study.conditions if study.systems(condition)[1:]}
    if not baselines:
        return

    def cell(key: RowKey) -> Cell:
        if key.system == baselines.get(key.condition):
            return "baseline"
        return difference_cell(study, key, key._replace(system=study.baseline(key.condition)))

    page.heading("Differences from the baseline")
    page.paragraph(
        "Both systems are measured on each resample of the speakers, so a difference can be clear where the two EERs' "
        "own intervals overlap. Among many cells, about one in twenty gets a star by chance."
    )
    grid(page, study, "EER less the baseline's, in points; * where the 95% interval leaves out zero", cell)


def carried_thresholds(page: Page, study: Study) -> None:
    """Add the errors that each row makes at its system's clean threshold."""
    carried = {key: each.carried for key, each in study.comparison.measures.items() if each.carried}
    if not carried:
        return
    is_fixed_rate = study.comparison.has_nontargets_enough
    where = f"accepts {CLEAN_FALSE_ACCEPT:.0%} of strangers" if is_fixed_rate else "gives the EER"
    page.heading("The clean threshold, carried into each condition")
    page.paragraph(
        f"Each system gets the threshold that {where} on these same trials, clean, and keeps it everywhere. "
        "The intervals take the threshold as given."
    )
    for title, errors in (("False accepts", "false_accepts"), ("Misses", "misses")):
        cells = {key: with_interval(getattr(each, errors)) for key, each in carried.items()}
        grid(page, study, f"{title} in %, at the threshold that {where} on clean speech", cells.get)


def costs(page: Page, study: Study) -> None:
    """Add minDCF and Cllr, and the trials that were turned away."""
    measures = study.comparison.measures
    page.heading("Costs")
    page.paragraph(
        "Cllr takes scores for natural log-likelihood ratios. For a system whose scores are not, read only the least "
        "Cllr, which is what the best calibration would give."
    )
    grid(
        page,
        study,
        "minDCF, for a target prior of 0.01 and unit costs",
        lambda key: f"{study.cells[key.condition, key.system, 'all'].min_dcf:.3f}",
    )
    grid(
        page,
        study,
        "Cllr in bits",
        lambda key: (f"{measures[key].cllr:.3f}", f"least {measures[key].min_cllr:.3f}"),
    )
    grid(
        page,
        study,
        "Trials with too little speech on either side, which are rejected and counted so in every figure",
        lambda key: str(measures[key].turned_away or ""),
    )


def det_curves(page: Page, study: Study) -> None:
    """Add every row's DET curve. A condition with many systems gets several figures."""
    page.heading("DET curves")
    for condition in study.conditions:
        systems = study.systems(condition)
        count = -(-len(systems) // _MOST_CURVES)
        each = -(-len(systems) // count)
        for number in range(count):
            name = f"{condition}_part{number + 1}" if count > 1 else condition
            study.det(page, condition, systems[number * each :][:each], name)
