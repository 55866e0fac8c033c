"""The robustness recipe's own part of its report."""

from sv.studies import sections
from sv.studies.comparison import RowKey
from sv.studies.page import Cell, Page
from sv.studies.study import Study, with_interval

_IN_PLACE = "_in_place"


def robustness_report(study: Study, notes: dict[str, str]) -> Page:
    """Begin the page. `notes` say how the trials were chosen."""
    page = Page("Speaker verification in noise, rooms and channels")
    for name, text in notes.items():
        page.paragraph(f"{name}: {text}")
    page.paragraph(
        "Every system hears the same samples. Enrolment is clean, except in the conditions that end in _in_place. An "
        "enhancer, named after a +, treats both enrolment and tests. Intervals are 95%, by a bootstrap over speakers."
    )
    page.heading("Equal error rates")
    sections.heat_map(page, study)

    def eer(key: RowKey) -> Cell:
        estimate = study.eer(*key)
        return with_interval(estimate) if estimate else ""

    def enhanced(key: RowKey) -> Cell:
        return sections.difference_cell(study, key, key._replace(system=key.system.partition("+")[0]))

    def in_place(key: RowKey) -> Cell:
        return sections.difference_cell(study, key, key._replace(condition=key.condition.removesuffix(_IN_PLACE)))

    sections.grid(page, study, "EER in %, and its 95% interval", eer)
    stars = "in points; * where the 95% interval leaves out zero"
    sections.grid(page, study, f"What an enhancer changes: the EER with it less the EER without, {stars}", enhanced)
    sections.grid(page, study, f"What enrolling in place changes: its EER less clean enrolment's, {stars}", in_place)
    return page
