"""Systems, which turn a recording into a decision. docs/api.md shows how these names are used."""

from sv.system.decisions import Decision, Gallery, identify, verify
from sv.system.enrolment import enrol
from sv.system.files import save_system
from sv.system.loading import load_system, load_ubm_system
from sv.system.speaker_files import load_speaker, load_speakers, save_speaker

__all__ = [
    "Decision",
    "Gallery",
    "enrol",
    "identify",
    "load_speaker",
    "load_speakers",
    "load_system",
    "load_ubm_system",
    "save_speaker",
    "save_system",
    "verify",
]
