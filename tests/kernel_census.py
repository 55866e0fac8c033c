"""A pytest plugin, `-p tests.kernel_census`, that ends a run by naming the kernels that it used."""

from sv.native import loader

_bind = loader._bind
_used = set()


def bind_counted(name, *others):
    _used.add(name)
    return _bind(name, *others)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"kernels used: {' '.join(sorted(_used))}")


loader._bind = bind_counted
