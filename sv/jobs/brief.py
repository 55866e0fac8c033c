"""Knowing when a brief output, which is too large to keep, has had its last reader."""

from collections.abc import Iterator

from sv.jobs.plan import Step


class BriefReaders:
    """This keeps, for each brief step among `steps`, the steps that may yet read its outputs."""

    def __init__(self, steps: list[Step]) -> None:
        self.brief_steps = [step for step in steps if step.is_brief]
        self._readers = {step: set[Step]() for step in self.brief_steps}
        for reader in steps:
            self.hold(reader)

    def hold(self, reader: Step) -> None:
        """Note that a step is still to read its inputs."""
        for need in reader.needs:
            if need.is_brief:
                self._readers[need].add(reader)

    def release(self, reader: Step) -> Iterator[Step]:
        """Note that a step is done with its inputs, and yield each brief step that now has no reader left."""
        for need in reader.needs:
            if reader in self._readers.get(need, ()):
                self._readers[need].remove(reader)
                if not self._readers[need]:
                    yield need
                    yield from self.release(need)
