"""The probe: the C that runs the checks, and the comparison of its outputs with Python's."""

import re
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, Protocol

import jinja2
import numpy as np

from lvq_edge.errors import LvqError
from lvq_edge.fixed.model import FixedModel
from lvq_edge.verify.check import Check, Vectors, evenly
from lvq_edge.verify.header import Header, compiled_constants
from lvq_edge.verify.stages import checks_of, hot_path_of

C_TYPES = {
    "raw": "float",
    "whole": "int32_t",
    "x": "int16_t",
    "samples": "int16_t",
    None: "int16_t",
}
WORK_ON_A_CORE = 20_000_000  # multiply-adds in one call
PATIENCE = 20.0  # seconds
SLOWEST_RATE = 1e6  # multiply-adds a second, far below any emulator's


class Mismatch(LvqError):
    """The C and the integer model disagree."""


class Fault(LvqError):
    """A crash or an endless loop. The text continues a sentence about the function."""


class Case(NamedTuple):
    """A check with a block of rows. `place` is the index of the check in the probe."""

    place: int
    check: Check
    inputs: np.ndarray
    expected: np.ndarray
    numbers: np.ndarray  # of the rows in the user's data; 0 for an edge row
    work: int


class Probe:
    def __init__(self, model: FixedModel, header: Header) -> None:
        self.header = header
        self.checks = [*checks_of(model), *compiled_constants(header.interface)]
        self.hot_path = hot = hot_path_of(model)
        channels, features = len(model.frontend.channels), len(model.features)
        self.widths = {None: 1, "raw": channels, "whole": channels, "x": features}
        self.widths[hot.takes] = hot.calls * hot.width
        # Rough multiply-adds for a row. They limit the rows of one call, and so its time.
        classifier = (model.form.size + features) * features
        self.work = dict.fromkeys(C_TYPES, classifier)
        self.work["samples"] = 2 * classifier + hot.work
        self.work[None] = 2 * len(model.classes) * classifier + hot.work  # for the self test

    def row_size(self, check: Check) -> int:
        """Bytes of the inputs and outputs of one row."""
        value_size = 2 if C_TYPES[check.takes] == "int16_t" else 4
        return value_size * self.widths[check.takes] + 4 * len(check.outputs)

    def files(self) -> dict[str, bytes]:
        source = render("lvq_probe.c.j2", probe=self, c_types=C_TYPES)
        renamed = re.sub(r"\b(model|MODEL)(?=_|\.h)", self._own_prefix, source)
        return {
            "lvq_probe.c": renamed.encode(),
            **harness_files("lvq_probe.h"),
            **self.header.files,
        }

    def _own_prefix(self, found: re.Match[str]) -> str:
        return self.header.prefix.upper() if found[0].isupper() else self.header.prefix

    def cases(
        self, rows: Vectors, room: int | None = None, only: Collection[str | None] = tuple(C_TYPES)
    ) -> list[Case]:
        """With `room`, the rows are thinned until inputs and outputs take about so many bytes.

        `only` picks the checks by what they take.
        """
        given = [(place, check) for place, check in enumerate(self.checks) if check.takes in only]
        # The smallest checks go first, and leave the room that they do not need to the rest.
        given.sort(key=lambda entry: (entry[1].takes is not None, self.row_size(entry[1])))
        cases: list[Case] = []
        taken = 0
        for place, check in given:
            row_work, row_size, kept = self.work[check.takes], self.row_size(check), rows
            if room:
                share = (room - taken) // (len(given) - len(cases))
                most = min(share // row_size, WORK_ON_A_CORE // row_work)
                kept = rows.pick(evenly(len(rows.x), max(most, 1)))
            inputs = check.inputs(kept)
            numbers = np.zeros(len(inputs), int) if check.takes is None else kept.numbers
            taken += row_size * len(inputs)
            work = row_work * len(inputs)
            cases.append(Case(place, check, inputs, check.expected(inputs), numbers, work))
        return sorted(cases, key=lambda case: case.place)


Run = Callable[[Sequence[Case]], Iterator[np.ndarray]]


class Machine(Protocol):
    """Something that only runs the probe: it gives each case's outputs, or raises Fault."""

    @property
    def title(self) -> str: ...

    @property
    def room(self) -> int | None:
        """Bytes for inputs and outputs, where they are limited."""

    @property
    def command(self) -> Sequence[str]:
        """The compiler and the flags that build the probe."""

    def start(self, probe: Probe) -> AbstractContextManager[Run]: ...


def compare(title: str, run: Run, cases: Sequence[Case]) -> int:
    """The number of values compared, all of them equal."""
    answers = run(cases)
    for case in cases:
        place = f"{case.check.name} on {title}"
        try:
            outputs = next(answers).reshape(case.expected.shape)
        except Fault as fault:
            raise Mismatch(f"{place} {fault}") from fault
        if not np.array_equal(outputs, case.expected):
            raise Mismatch(f"mismatch in {place}: {first_difference(case, outputs)}")
    return sum(case.expected.size for case in cases)


def first_difference(case: Case, outputs: np.ndarray) -> str:
    row, column = np.argwhere(outputs != case.expected)[0]
    values = f"{outputs[row, column]} in C and {case.expected[row, column]} in Python"
    difference = f"{case.check.outputs[column]} is {values}"
    if case.check.takes is None:
        return difference
    if case.numbers[row]:
        unit = "window" if case.check.takes == "samples" else "row"
        return f"{difference}, for {unit} {case.numbers[row]:,} of the data"
    shown = ", ".join(map(str, case.inputs[row, :8])) + ", ..." * (case.inputs.shape[1] > 8)
    return f"{difference}, for the edge row {shown}"


def time_limit(work: int) -> float:
    return PATIENCE + work // SLOWEST_RATE


def timed_out(work: int) -> Fault:
    return Fault(f"did not return within {time_limit(work):g} s")


@contextmanager
def watchdog(stop: Callable[[], object], work: int) -> Iterator[None]:
    """Calls `stop` when the time for `work` runs out. A Fault that follows is one of time."""
    timer, deadline = threading.Timer(time_limit(work), stop), time.monotonic() + time_limit(work)
    timer.start()
    try:
        yield
    except Fault:
        if time.monotonic() < deadline:
            raise
        raise timed_out(work) from None
    finally:
        timer.cancel()


def harness_files(*names: str) -> dict[str, bytes]:
    return {name: (files("lvq_edge.firmware_harness") / name).read_bytes() for name in names}


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(harness_files(template)[template].decode()).render(values)


def write_sources(folder: Path, sources: dict[str, bytes]) -> list[Path]:
    """Fill a scratch folder. The result lists what the compiler must be given."""
    for name, content in sources.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in sources if name.endswith(".c")]
