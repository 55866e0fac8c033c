"""The ready-made campplus keeps its promise on real people, where the plain cosine does not."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.chapters import Condition, Protocol
from sv.backend.cosine import Cosine
from sv.io.audio import Audio
from sv.system import load_system
from tests.support import scores_of, write

pytestmark = [pytest.mark.xdist_group("ready-made"), pytest.mark.usefixtures("campplus")]


@pytest.fixture(scope="module")
def protocol(runtime, real_data):
    return Protocol("choosing")


def first_of_each(protocol, recordings, count):
    by_speaker = {speaker: [] for speaker in protocol.speakers}
    for key, samples in recordings.items():
        by_speaker[protocol.data.utt2spk[key]].append(samples)
    return [own[:count] for own in by_speaker.values()]


@pytest.mark.parametrize(
    "condition",
    [Condition("telephone", codec="mu-law"), Condition("room", "city", 15, "rooms/dechorate_mic20")],
    ids=lambda condition: condition.kind,
)
def test_a_shared_condition_does_not_pass_for_the_voice(protocol, condition):
    enrolments = first_of_each(protocol, condition(protocol.enrolment), 2)
    tests = [samples for own in first_of_each(protocol, condition(protocol.tests()), 3) for samples in own]
    sexes = np.array([protocol.data.spk2gender[speaker] for speaker in protocol.speakers])
    is_target = np.eye(len(sexes), dtype=bool).repeat(3, axis=0)
    is_stranger = (sexes.repeat(3)[:, None] == sexes) & ~is_target

    def scores(system):
        models = [system.model(sum(system.statistics(samples, "") for samples in own)) for own in enrolments]
        return np.array([system.score(samples, models) for samples in tests])

    system = load_system("campplus")
    accepted = scores(system) >= system.calibration.threshold(1)
    assert accepted[is_stranger].mean() < 0.03 and accepted[is_target].mean() > 0.75
    cosines = scores(replace(system, backend=Cosine(), strangers=None))
    assert np.mean(cosines[is_stranger] > 0.364) > 0.08  # 1% of these strangers reach it on clean speech


def test_adapting_keeps_speakers_even_if_only_they_were_heard(sv, protocol):
    own = first_of_each(protocol, protocol.enrolment, 5)[0]
    room = Condition("room", "city", 15, "rooms/dechorate_mic20")
    write("ark:enrol", {"a": Audio(own[0], 16000)})
    write("ark:tests", {"own": Audio(own[1], 16000)})
    write("ark:alone", {"a": Audio(np.concatenate(own[2:] * 4), 16000)})
    write("ark:others", {key: Audio(each, 16000) for key, each in room(protocol.outsiders_speech(4.3, 1)).items()})
    sv("enrol-robust", "campplus", "ark:enrol", "ark:models")
    for heard in ("alone", "others"):
        sv("adapt-room", "campplus", f"ark:{heard}", f"{heard}.system")
    assert " Hz, vectors of 192, adapted" in sv("describe", "others.system")
    assert load_system("others.system").bystanders.trust > 0.4 > 0.1 > load_system("alone.system").bystanders.trust
    before, *after = (
        scores_of(sv("score-robust", system, "ark:models", "ark:tests", "echo a own |", "-"))[0]
        for system in ("campplus", "alone.system", "others.system")
    )
    assert before > 5 and all(0 < abs(score - before) < 2 for score in after)


def test_stored_speakers_stay_valid():
    """If this fails, the shipped numbers were refitted, and everybody who has been enrolled would be refused."""
    assert load_system("campplus").signature.tolist() == [14787, 5403, 38757]
