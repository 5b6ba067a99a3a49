"""The Thumb-1 kernel for 16-bit tables, and for any model too large for the other kernels."""

from lvq_edge.export.kernels.base import TABLE
from lvq_edge.export.kernels.listing import braces
from lvq_edge.export.kernels.shape import Shape, lane
from lvq_edge.export.kernels.thumb import INPUTS, SPARE, WORD, Thumb

PLACE, TOTAL, NEXT_Z, COUNTER, BEST, WINNER = "r0", "r2", "r6", "r7", "r12", "lr"


class Looped(Thumb):
    """z stays on the stack, and a loop goes over its axes four at a time."""

    @staticmethod
    def serves(shape: Shape) -> bool:
        return shape.layout == "compact" and shape.goal == "class"

    def weigh(self, sums: list[str], inputs: int) -> None:
        if self.shape.is_narrow:
            super().weigh(sums, inputs)
            return
        asm = self.asm
        for value in INPUTS[:inputs]:
            asm(f"ldm {TABLE}!, {{{WORD}}}", "an input's weights in two rows")
            asm(f"sxth {SPARE}, {WORD}")
            asm(f"asrs {WORD}, {WORD}, #16")
            for total, weight in zip(sums, (SPARE, WORD), strict=True):
                asm(f"muls {weight}, {value}, {weight}")
                asm(f"add {total}, {weight}")
        asm.add(TABLE, 4 * (2 - inputs), SPARE)

    def prepare(self, z: list[str]) -> None:
        if self.shape.is_narrow:
            super().prepare(z)
            return
        for register in z:
            self.asm(f"rsbs {register}, {register}, #0")

    def point_at(self, register: str, axis: int) -> None:
        self.asm.set(register, 4 * self.asm.stack.index(axis))
        self.asm(f"add {register}, sp")

    def copy(self, register: str, axis: int) -> None:
        self.point_at(register, axis)
        self.asm(f"ldr {register}, [{register}]")

    def find_slab(self, slab: str) -> None:
        if self.shape.is_narrow:
            super().find_slab(slab)
            return
        self.copy(slab, 0)
        self.asm(f"rsbs {slab}, {slab}, #0")
        self.asm(f"asrs {slab}, {slab}, #{self.shape.bits - 5}")
        self.asm(f"adds {slab}, #16")

    def scan_distances(self) -> None:
        asm, shape = self.asm, self.shape
        self.start_from_last(PLACE, SPARE, TOTAL)
        self.set_all_ones(BEST)
        asm.heading("Each prototype, the last one first, so that of equals the first wins.")
        with asm.loop(shape.scored, "pl"):
            self.distance_by_fours()
            asm(f"cmp {TOTAL}, {BEST}")
            with asm.skipped_if("hi"):
                asm(f"mov {BEST}, {TOTAL}")
                asm(f"mov {WINNER}, {PLACE}")
            asm(f"subs {PLACE}, #1")
        asm(f"mov {PLACE}, {WINNER}")
        self.class_of_place(PLACE, SPARE)

    def distance_by_fours(self) -> None:
        """Of the row that ends at TABLE, which moves to its start."""
        asm, shape = self.asm, self.shape
        (fours, rest), four = divmod(shape.rank, 4), 4 * shape.entry_size
        asm(f"movs {TOTAL}, #0")
        asm.add(TABLE, fours * four - shape.stride, SPARE)
        for axis in range(rest):
            asm(f"ldr {INPUTS[0]}, {asm.slot(4 * fours + axis)}")
            self.add_axis(axis, INPUTS[0])
        if not fours:
            return
        self.point_at(NEXT_Z, 4 * fours - 2)
        asm.set(COUNTER, fours)
        with asm.loop(fours):
            asm(f"subs {TABLE}, #{four}")
            for first in (2, 0):  # as the pairs lie on the stack
                asm(f"ldm {NEXT_Z}!, {braces(INPUTS)}")
                for axis, z in enumerate(INPUTS, first):
                    self.add_axis(axis, z)
            asm(f"subs {COUNTER}, #1")

    def add_axis(self, axis: int, z: str) -> None:
        asm = self.asm
        if self.shape.is_narrow:
            asm(f"ldrb {SPARE}, [{TABLE}, #{lane(axis)}]")
        else:
            asm(f"ldrh {SPARE}, [{TABLE}, #{2 * axis}]")
            asm(f"sxth {SPARE}, {SPARE}")
        self.add_square(TOTAL, SPARE, z)
