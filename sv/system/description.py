"""One line about a system's, a speaker's or a large model's file."""

import os

from sv.embedding.catalogue import NETWORKS
from sv.embedding.ivector.recordings import IvectorExtractor
from sv.embedding.network import NetworkExtractor
from sv.io.inputs import file_head
from sv.kaldi_files import describe_model, is_model_file, load_model
from sv.system import files, speaker_files
from sv.system.loading import load_system
from sv.system.vectors import VectorSystem


def _describe_system(system: VectorSystem) -> str:
    calibrated = f"calibrated on {system.calibration.speakers} speakers" if system.calibration else "not calibrated"
    adapted = "adapted" if system.room_extractor or system.room_locals else "not adapted"
    if isinstance(system.extractor, NetworkExtractor):
        network = system.extractor
        name = network.name or f"a {network.front_end} network"
        return f"system on {name}, {system.rate} Hz, vectors of {network.size}, {adapted}, {calibrated}"
    assert system.augmentation
    place = system.augmentation.conditions
    scope = f"a room of {','.join(f'{side:g}' for side in place.room)} m and T60 {place.t60:g} s"
    if not place.room:
        scope = "any place" if place.anywhere else "noise"
    kind = "i-vector" if isinstance(system.extractor, IvectorExtractor) else "robust"
    return f"{kind} system for {scope}, {system.rate} Hz, {adapted}, {calibrated}"


def describe_file(name: str) -> str | None:
    """Describe a system, a speaker whose model is a vector, or a model that no table holds. Otherwise return None."""
    if is_model_file(name):
        return describe_model(load_model(name))
    head = file_head(name, 32)
    if head.startswith(f"{speaker_files.MARK} ".encode()):
        return f"speaker, enrolled on {speaker_files.load_speaker(name).speech_seconds:.1f} s of speech"
    is_named = name in NETWORKS and not os.path.exists(name)
    return (
        _describe_system(load_system(name))
        if is_named or name.lower().endswith(".onnx") or head.startswith(files.MARK.encode())
        else None
    )
