"""Calibrating a system by trying its training speakers against one another."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from sv.backend.calibration import Calibration
from sv.backend.cosine import Backend
from sv.system.pieces import Recording

FEWEST_SPEAKERS = 30
_ENROLMENT_PIECES = 5


def calibrate(
    pieces: Sequence[Recording], vectors: np.ndarray, backend: Backend | Callable[[np.ndarray], Backend]
) -> Calibration | None:
    """Fit thresholds to the pieces' (pieces, forms, size) vectors, or return None if too few speakers are labelled.

    A back end that is itself fitted has to meet the speakers as strangers. Give a function that fits it to the pieces
    that a mask marks: each half of the speakers is then tried with the back end of all the other pieces.
    """
    speakers = np.array([piece.speaker for piece in pieces])
    genders = {piece.speaker: piece.gender for piece in pieces if piece.speaker}
    if len(genders) < FEWEST_SPEAKERS:
        return None
    same_sex = all(genders.values())
    groups = genders if same_sex else dict.fromkeys(genders, "")
    ordered = sorted(groups, key=lambda speaker: (groups[speaker], speaker))
    scores = []
    pairs = 0
    for people in [ordered[::2], ordered[1::2]] if callable(backend) else [ordered]:
        is_tried = np.isin(speakers, people)
        fitted = backend(~is_tried) if callable(backend) else backend
        tests = np.array([fitted.prepare_test(forms[0]) for forms in vectors[is_tried]])
        testers = speakers[is_tried]
        tester_groups = np.array([groups[tester] for tester in testers])
        for person in people:
            own = vectors[np.flatnonzero(speakers == person)[:_ENROLMENT_PIECES]].reshape(-1, vectors.shape[-1])
            weights = fitted.weights(np.sum([fitted.prepare_enrolment(vector) for vector in own], axis=0))
            scores.append((tests @ weights)[(testers != person) & (tester_groups == groups[person])])
        pairs += sum(groups[one] == groups[other] for one, other in combinations(people, 2))
    return Calibration.fit(np.concatenate(scores), speakers=len(genders), pairs=pairs, same_sex=same_sex)
