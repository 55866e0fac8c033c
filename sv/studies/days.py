"""Recording days, as far as a corpus's folders tell them: speaker/day/file."""

from itertools import takewhile
from pathlib import PurePath

from sv.io.datadir import DataDir
from sv.io.folders import as_key, has_audio_suffix


def _file_of(location: str) -> str:
    """Return the path in a wav.scp entry. In a command, that is the first word with a recording's suffix."""
    if not location.endswith("|"):
        return location
    return next((word for word in location[:-1].replace("'", " ").split() if has_audio_suffix(word)), "")


def recording_days(data: DataDir) -> dict[str, str]:
    """Return each utterance's day, which is the folder just below its speaker's. Those with none are left out."""
    folders = {key: PurePath(_file_of(location)).parts[:-1] for key, location in data.recordings.items()}
    # Above the corpus, a folder may have a speaker's name by chance.
    above = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders.values()))))
    days = {}
    for key, speaker in data.utt2spk.items():
        recording = data.segments[key].recording if data.segments else key
        names = [as_key(name) for name in folders[recording][above:]]
        if speaker in names[:-1]:
            days[key] = names[names.index(speaker) + 1]
    return days
