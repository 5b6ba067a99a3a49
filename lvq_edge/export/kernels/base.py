"""What the kernels of all instruction sets share: a projection in passes, then one scan."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from lvq_edge.export.cost import Footprint
from lvq_edge.export.kernels.listing import LOW, REGISTERS, Line, Listing, braces
from lvq_edge.export.kernels.shape import CLASS_BITS, Shape

X, TABLE = "r0", "r1"  # the arguments; TABLE then walks through the tables
CALLEE_SAVED = REGISTERS[4:12]
PAGE = 1024  # the meter cannot pair two loads across a border of this many bytes


class Routine(NamedTuple):
    """A whole function. `cost` is without its tables and its call."""

    lines: list[Line]
    cost: Footprint

    @property
    def digest(self) -> str:
        """Part of the symbol, because the linker keeps only one routine of each name."""
        text = "\n".join(line.text for line in self.lines)
        return hashlib.sha256(text.encode()).hexdigest()[:12]


class Kernel(ABC):
    """Writes the function that `shape.goal` names."""

    has_thumb2: ClassVar[bool] = True

    def __init__(self, shape: Shape, timing: str) -> None:
        self.shape, self.asm = shape, Listing(timing, self.has_thumb2)
        self.at = 0  # the offset of TABLE in the tables, less a shortlist's start
        self.held_in: dict[object, str] = {}  # the values that stay in registers

    @staticmethod
    @abstractmethod
    def serves(shape: Shape) -> bool: ...

    @abstractmethod
    def project(self) -> None:
        """Leaves z, in the form that the scan wants, on the stack and in `held_in`."""

    @property
    @abstractmethod
    def is_affine(self) -> bool:
        """Whether the scan uses the stored norms."""

    def scan(self) -> None:
        """Leaves the result in r0."""
        if self.is_affine:
            self.scan_scores()
        else:
            self.scan_distances()

    @abstractmethod
    def scan_scores(self) -> None: ...

    @abstractmethod
    def scan_distances(self) -> None: ...

    @abstractmethod
    def find_bucket(self, bucket: str) -> None:
        """The top five bits of z[0], from 0 to 31."""

    def routine(self) -> Routine:
        if self.shape.goal == "keys":
            self.asm.push(["r2"])
            self.asm.stacked(["keys"])
        if self.shape.goal == "nearest":
            self.asm("ldm r2, {r2, r3, r4}")
            self.asm.push(["r3", "r4"])
            self.asm.stacked(["rows", "count"])
        self.project()
        self.scan()
        self.asm.drop_stack()
        body, self.asm.lines = self.asm.lines, []
        used = set(re.findall(r"r\d+", " ".join(line.text for line in body)))
        if not self.has_thumb2 and used.intersection(REGISTERS[8:12]):
            used.update(LOW)
        saved = [register for register in CALLEE_SAVED if register in used]
        self._frame(saved, body)
        asm = self.asm
        borders = (asm.size + 32) // PAGE if asm.timing == "m4" else 0
        stack = 4 * (len(saved) + 1 + asm.deepest)
        return Routine(asm.lines, Footprint(asm.size, stack, asm.cycles + borders * asm.most_runs))

    def _frame(self, saved: list[str], body: list[Line]) -> None:
        asm = self.asm
        # Thumb-1 pushes low registers only, so the high ones pass through them.
        high = [] if self.has_thumb2 else [register for register in saved if register not in LOW]
        direct = [register for register in saved if register not in high]
        carriers = direct[: len(high)]
        asm(f"push {braces([*direct, 'lr'])}")
        if high:
            for carrier, register in zip(carriers, high, strict=True):
                asm(f"mov {carrier}, {register}")
            asm(f"push {braces(carriers)}")
        asm.lines += body
        if high:
            asm(f"pop {braces(carriers)}")
            for carrier, register in zip(carriers, high, strict=True):
                asm(f"mov {register}, {carrier}")
        asm(f"pop {braces(direct)[:-1]}{', ' if direct else ''}pc}}")

    def seek(self, offset: int, spare: str, note: str = "") -> None:
        self.asm.add(TABLE, offset - self.at, spare, note)
        self.at = offset

    def passes(self, group: int) -> list[tuple[int, int, int]]:
        """The first row, the rows of one turn and the turns of each loop of the projection."""
        turns, rest = divmod(self.shape.rank, group)
        if rest and group == 2 and not self.shape.is_diagonal:
            turns, rest = turns + 1, 0  # a row of zeros is smaller than more code
        loops = [(0, group, turns), (turns * group, rest, 1)]
        return [(first, rows, turns) for first, rows, turns in loops if rows and turns]

    def unrolled(self, copies: int, one: Callable[[], None], test: str) -> None:
        """Score every prototype, `copies` a turn; `test` sets the flags at the end of a turn."""
        asm, count = self.asm, self.shape.scored
        turns = -(-count // copies)
        copies = min(copies, count)
        skipped, entry = turns * copies - count, asm.new_label()
        if skipped:
            asm.jump(entry, "the first turn is a short one")
        elif turns > 1:
            asm.size += 2  # as with the jump, so that a longer list never looks smaller
        with asm.loop(turns):
            for copy in range(copies):
                if skipped and copy == skipped:
                    asm.place(entry)
                before = asm.cycles
                one()
                if copy < skipped:
                    asm.cycles -= (asm.cycles - before) // turns
            if turns > 1:
                asm(test)

    def split_tables(self, biases: str, spare: str) -> None:
        """Point `biases` at those, and TABLE at the weights."""
        if self.shape.goal == "nearest":
            self.asm(f"mov {biases}, r2", "the biases")
        else:
            self.asm(f"mov {biases}, {TABLE}", "the biases")
            self.seek(self.shape.weights_at, spare, "the weights")

    def open_list(self, start: str, spare: str, other: str, by_place: bool = True) -> None:
        """Move TABLE on by the rows before the shortlist, and stack what the end will need.

        The classes are stacked to be found `by_place` on the list, or else by index.
        """
        asm, shape = self.asm, self.shape
        if shape.shortlist:
            asm.heading("The bucket of z[0] says where the shortlist starts.")
            self.find_bucket(start)
            self.seek(shape.starts_at, spare)
            if shape.start_size == 2:
                asm(f"lsls {start}, {start}, #1")
            asm(f"{'ldrb' if shape.start_size == 1 else 'ldrh'} {start}, [{TABLE}, {start}]")
            if shape.goal == "keys":
                asm.push([start])
                asm.stacked(["start"])
        if shape.class_at is None and (shape.shortlist or shape.goal == "keys"):
            is_offset = shape.shortlist and by_place
            asm(f"adds {other}, {TABLE}, {start}" if is_offset else f"mov {other}, {TABLE}")
            if is_offset and shape.label_size == 2:
                asm(f"adds {other}, {other}, {start}")
            asm.add(other, shape.labels_at - self.at, spare, "the classes")
            asm.push([other])
            asm.stacked(["classes"])
        if shape.shortlist:
            self.skip_rows(start, spare)

    def skip_rows(self, count: str, spare: str) -> None:
        self.asm.set(spare, self.shape.stride)
        if self.has_thumb2:
            self.asm(f"mla {TABLE}, {count}, {spare}, {TABLE}")
        else:
            self.asm(f"muls {spare}, {count}, {spare}")
            self.asm(f"adds {TABLE}, {TABLE}, {spare}")

    def start_from_last(self, place: str, spare: str, other: str) -> None:
        """Point TABLE past the last row to score, and set `place` to that row's."""
        asm, shape = self.asm, self.shape
        if shape.goal == "nearest":
            asm(f"ldr {TABLE}, {asm.slot('rows')}")
            asm(f"ldr {place}, {asm.slot('count')}")
            self.skip_rows(place, spare)
            asm(f"subs {place}, #1")
            return
        self.open_list(place, spare, other)
        self.seek(shape.prototypes_at + shape.scored * shape.stride, spare, "past the last row")
        self.at = shape.prototypes_at  # once the scan is over
        asm.set(place, shape.scored - 1)

    def class_of(self, result: str, place: str, spare: str) -> None:
        """Look `place` up in the table of classes."""
        load = "ldrb" if self.shape.label_size == 1 else "ldrh"
        if self.shape.label_size == 2:
            self.asm(f"lsls {place}, {place}, #1")
        if "classes" in self.asm.stack:
            self.asm(f"ldr {spare}, {self.asm.slot('classes')}")
            self.asm(f"{load} {result}, [{spare}, {place}]", "its class")
        else:
            self.seek(self.shape.labels_at, spare)
            self.asm(f"{load} {result}, [{TABLE}, {place}]", "its class")

    def class_in_row(self, result: str) -> None:
        """Of the row at TABLE."""
        asm, at = self.asm, self.shape.class_at or 0
        if at < 32 or self.has_thumb2:
            asm(f"ldrb {result}, [{TABLE}, #{at}]", "its class")
        else:
            asm.set(result, at)
            asm(f"ldrb {result}, [{TABLE}, {result}]", "its class")
        if self.shape.layout == "dsp":
            self.keep_low_bits(result, result, CLASS_BITS)

    def keep_low_bits(self, result: str, source: str, bits: int, note: str = "") -> None:
        if self.has_thumb2:
            self.asm(f"ubfx {result}, {source}, #0, #{bits}", note)
            return
        if source not in LOW:
            self.asm(f"mov {result}, {source}")
            source = result
        self.asm(f"lsls {result}, {source}, #{32 - bits}")
        self.asm(f"lsrs {result}, {result}, #{32 - bits}", note)

    def conclude(self, best: str, place: str, spare: str) -> None:
        """Put the result in r0, after a scan that ended on the first row."""
        asm, shape = self.asm, self.shape
        asm.heading("The result.")
        if shape.goal == "keys":
            asm(f"ldr r0, {asm.slot('start')}" if shape.shortlist else "movs r0, #0")
        elif shape.goal == "nearest":
            asm(f"mov r0, {best}")
        else:
            self.keep_low_bits(place, best, shape.index_bits, "the winner's place")
            self.class_of_place(place, spare)

    def class_of_place(self, place: str, spare: str) -> None:
        """Put the class in r0, while TABLE points at the first row that was scored."""
        if self.shape.class_at is None:
            self.class_of("r0", place, spare)
        else:
            self.skip_rows(place, spare)
            self.class_in_row("r0")
