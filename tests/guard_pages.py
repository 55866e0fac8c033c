"""A pytest plugin, `-p tests.guard_pages`, under which a kernel that steps outside an array kills the process."""

import ctypes
import mmap

import numpy as np

from sv.native import loader

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_GUARD = 256 * mmap.PAGESIZE
_bind = loader._bind


def fenced(array, *, at_end):
    """Return a copy that has unreadable memory right after it, or right before it."""
    room = loader.round_up(array.nbytes, mmap.PAGESIZE)
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * _GUARD, mmap.MAP_PRIVATE), np.uint8)
    for start in (0, _GUARD + room):
        assert _protect(memory.ctypes.data + start, _GUARD, 0) == 0
    start = _GUARD + (room - array.nbytes) * at_end
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def bind_fenced(name, address, signature, settings):
    kernel = _bind(name, address, signature, {})

    def call(*unnamed, **named):
        arguments = [*settings.values(), *unnamed, *named.values()]
        arrays = {place: each for place, each in enumerate(arguments) if isinstance(each, np.ndarray)}
        if not all(array.flags.c_contiguous for array in arrays.values()):
            return kernel(*arguments)  # which refuses them
        for at_end in (False, True):
            copies = {place: fenced(array, at_end=at_end) for place, array in arrays.items()}
            result = kernel(*(copies.get(place, each) for place, each in enumerate(arguments)))
        for place, array in arrays.items():
            if array.flags.writeable:
                array[...] = copies[place]
        return result

    return call


loader._bind = bind_fenced
