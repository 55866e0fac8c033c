"""One line about a system's, a speaker's or a large model's file."""

import os

from sv.augment.conditions import Conditions
from sv.embedding.catalogue import NETWORKS
from sv.embedding.network import NetworkExtractor
from sv.io.bundles import MARK_BYTES
from sv.io.inputs import file_head
from sv.kaldi_files import describe_model, is_model_file, load_model
from sv.options import join_numbers
from sv.system import files, speaker_files
from sv.system.kinds import kind_of_system
from sv.system.loading import load_system
from sv.system.vectors import VectorSystem


def _describe_conditions(conditions: Conditions) -> str:
    if conditions.room:
        return f"a room of {join_numbers(conditions.room)} m and T60 {conditions.t60:g} s"
    return "any place" if conditions.anywhere else "noise"


def _describe_system(system: VectorSystem) -> str:
    calibrated = f"calibrated on {system.calibration.speakers} speakers" if system.calibration else "not calibrated"
    adapted = "adapted" if system.room_extractor or system.bystanders else "not adapted"
    if isinstance(system.extractor, NetworkExtractor):
        network = system.extractor
        name = network.name or f"a {network.front_end} network"
        return f"system on {name}, {system.rate} Hz, vectors of {network.size}, {adapted}, {calibrated}"
    scope = _describe_conditions(system.augmentation.conditions) if system.augmentation else "clean speech"
    return f"{kind_of_system(system).name} system for {scope}, {system.rate} Hz, {adapted}, {calibrated}"


def describe_file(name: str) -> str | None:
    """Describe a system, a speaker whose model is a vector, or a model that no table holds. Otherwise return None."""
    if is_model_file(name):
        return describe_model(load_model(name))
    head = file_head(name, MARK_BYTES)
    if speaker_files.is_speaker(head):
        return f"speaker, enrolled on {speaker_files.load_speaker(name).speech_seconds:.1f} s of speech"
    is_named = name in NETWORKS and not os.path.exists(name)
    if is_named or name.lower().endswith(".onnx") or files.is_system(head):
        return _describe_system(load_system(name))
    return None
