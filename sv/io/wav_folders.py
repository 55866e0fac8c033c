"""Utterances as a folder of plain files, which is how other programs take them."""

from urllib.parse import quote

from sv.io.audio import Audio, encode_file
from sv.io.folders import location
from sv.io.lists import format_rows
from sv.io.outputs import Outputs


def file_name(key: str, suffix: str = "wav") -> str:
    """Return the name of a key's file. A slash, a percent sign or a leading dot is percent-encoded."""
    name = "".join(quote(letter, "") if letter in "/%\\" else letter for letter in key)
    return f"{'%2E' + name[1:] if name[0] == '.' else name}.{suffix}"


class FolderWriter:
    """This writes one file for each utterance, directly in `folder`."""

    def __init__(self, outputs: Outputs, folder: str, suffix: str = "wav") -> None:
        self._outputs = outputs
        self._folder = folder
        self._suffix = suffix
        self._names: dict[str, str] = {}
        outputs.folder(folder)

    def write(self, key: str, audio: Audio) -> None:
        """Write one utterance of 16-bit samples."""
        self._names[key] = file_name(key, self._suffix)
        path = f"{self._folder}/{self._names[key]}"
        self._outputs.write(path, encode_file(audio, path))

    def write_script(self) -> None:
        """Write the folder's wav.scp, which has absolute paths, so that the files keep their keys."""
        paths = {key: location(self._folder, name) for key, name in self._names.items()}
        self._outputs.write(f"{self._folder}/wav.scp", format_rows(paths))
