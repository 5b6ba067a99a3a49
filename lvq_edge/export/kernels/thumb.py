"""The kernels in Thumb-1, for the Cortex-M0+ and for other cores without the DSP extension."""

from itertools import pairwise

from lvq_edge.export.kernels.base import TABLE, Kernel, X
from lvq_edge.export.kernels.listing import LOW, braces
from lvq_edge.export.kernels.shape import BYTE_OFFSET, Shape, lane

WORD, SPARE, INPUTS, OFFSET = "r2", "r3", ("r4", "r5"), "r6"
Z = ["r2", "r4", "r5", "r6"]  # a pass's results
HIGH_REGISTERS = ["r8", "r9", "r10", "r11"]
PLACE, TOTAL, NEXT_Z, COUNTER, BEST, WINNER = "r0", "r2", "r6", "r7", "r12", "lr"
BYTE_REACH, WORD_REACH = 32, 124  # of an immediate offset


class Thumb(Kernel):
    """z is held as one word for each axis, named by the axis."""

    has_thumb2 = False

    @staticmethod
    def serves(shape: Shape) -> bool:
        return shape.packs_keys

    @property
    def is_affine(self) -> bool:
        return self.shape.layout == "thumb" and self.shape.goal == "class"

    def project(self) -> None:
        asm, shape = self.asm, self.shape
        group = 2 if shape.layout == "compact" else 4
        passes = self.passes(group)
        is_far = group == 4 and shape.line > WORD_REACH
        free = [*([] if is_far else ["r7"]), "r12", "lr", *HIGH_REGISTERS]
        sums, free = free[: min(group, shape.rank + 1)], free[min(group, shape.rank + 1) :]
        is_single = shape.rank <= group and shape.goal != "nearest"
        biases, end = TABLE if is_single else free[0], free[1]
        asm.heading("z = (A x + b) >> shift, saturated.")
        if not is_single:
            self.split_tables(biases, SPARE)
        if passes[0][2] > 1:
            asm.set(SPARE, 4 * group * passes[0][2])
            asm(f"add {SPARE}, {biases}")
            asm(f"mov {end}, {SPARE}", "where the loop ends")
        if is_far:
            asm.set("r7", shape.line)
        if not shape.is_diagonal:
            asm.add(X, shape.inputs // 2 * 4, SPARE, "x is read at offsets that rise to 0")
        for first, rows, turns in passes:
            with asm.loop(turns):
                if is_single:
                    asm(f"ldm {TABLE}!, {braces(Z[: shape.weights_at // 4])}", "the biases")
                    self.at = shape.weights_at
                else:
                    asm(f"mov {SPARE}, {biases}")
                    asm(f"ldm {SPARE}!, {braces(Z[:rows])}", "the biases of these rows")
                    asm(f"mov {biases}, {SPARE}")
                for total, bias in zip(sums, Z[:rows], strict=False):
                    asm(f"mov {total}, {bias}")
                self.at += turns * (self.scale if shape.is_diagonal else self.multiply)(sums[:rows])
                self.saturate(sums[:rows])
                self.prepare(Z[:rows])
                asm.push(Z[:rows])
                if turns > 1:
                    asm(f"cmp {biases}, {end}")
            for axis in range(first, first + turns * rows, rows):
                asm.stacked(range(axis, axis + rows))

    def scale(self, sums: list[str]) -> int:
        asm, size = self.asm, self.shape.entry_size
        width = "b" if size == 1 else "h"
        for row, total in enumerate(sums):
            asm(f"ldrh {SPARE}, [{X}, #{2 * row}]")
            asm(f"ldr{width} {WORD}, [{TABLE}, #{size * row}]")
            asm(f"sxth {SPARE}, {SPARE}")
            asm(f"sxt{width} {WORD}, {WORD}")
            asm(f"muls {WORD}, {SPARE}, {WORD}")
            asm(f"add {total}, {WORD}")
        asm(f"adds {X}, #{2 * len(sums)}")
        asm(f"adds {TABLE}, #{size * len(sums)}")
        return size * len(sums)

    def multiply(self, sums: list[str]) -> int:
        """Add every input's share to `sums`. The result is how far TABLE has moved."""
        asm, shape = self.asm, self.shape
        pairs, is_odd = divmod(shape.inputs, 2)
        asm.set(OFFSET, 4 * pairs)
        if pairs:
            asm(f"rsbs {OFFSET}, {OFFSET}, #0")
            with asm.loop(pairs):
                asm(f"ldrsh {INPUTS[0]}, [{X}, {OFFSET}]")
                asm(f"adds {OFFSET}, #2")
                asm(f"ldrsh {INPUTS[1]}, [{X}, {OFFSET}]")
                self.weigh(sums, 2)
                asm(f"adds {OFFSET}, #2")
        if is_odd:
            asm(f"ldrsh {INPUTS[0]}, [{X}, {OFFSET}]")
            self.weigh(sums, 1)
        lines = -(-len(sums) // 2)
        asm.add(TABLE, shape.line * (lines - 1), SPARE)
        return shape.line * lines

    def weigh(self, sums: list[str], inputs: int) -> None:
        asm, line = self.asm, self.shape.line
        for first in reversed(range(0, len(sums), 2)):
            if first:
                asm(f"ldr {WORD}, [{TABLE}, {f'#{line}' if line <= WORD_REACH else 'r7'}]")
            else:
                asm(f"ldm {TABLE}!, {{{WORD}}}", "two inputs' weights in two rows")
            gone = 0
            for byte in range(2 * inputs):
                if first + byte % 2 == len(sums):
                    continue
                if byte:
                    asm(f"asrs {WORD}, {WORD}, #{8 * (byte - gone)}")
                gone, weight = byte, WORD if byte == 3 else SPARE
                if byte < 3:
                    asm(f"sxtb {SPARE}, {WORD}")
                asm(f"muls {weight}, {INPUTS[byte // 2]}, {weight}")
                asm(f"add {sums[first + byte % 2]}, {weight}")

    def saturate(self, sums: list[str]) -> None:
        asm, bits = self.asm, self.shape.bits
        for total, z in zip(sums, Z, strict=False):
            if total not in LOW or not self.shape.shift:
                asm(f"mov {SPARE}, {total}")
            if self.shape.shift:
                asm(f"asrs {SPARE}, {total if total in LOW else SPARE}, #{self.shape.shift}")
            if bits == 8:
                asm(f"sxtb {z}, {SPARE}")
            else:
                asm(f"lsls {z}, {SPARE}, #{32 - bits}")
                asm(f"asrs {z}, {z}, #{32 - bits}")
            asm(f"cmp {z}, {SPARE}")
            with asm.skipped_if("eq"):
                asm(f"asrs {SPARE}, {SPARE}, #31")
                asm.set(z, (1 << (bits - 1)) - 1)
                asm(f"eors {z}, {SPARE}", "the largest value, or the least")

    def prepare(self, z: list[str]) -> None:
        """Turn z into the form in which it is combined with the stored bytes of a prototype."""
        asm, shape = self.asm, self.shape
        if not self.is_affine:
            for axis, register in enumerate(z):
                asm(
                    f"adds {register}, #1"
                    if self.is_signed(axis)
                    else f"subs {register}, #{BYTE_OFFSET}"
                )
            return
        for register in z:
            asm(f"lsls {register}, {register}, #{shape.score_shift + 1}")
        axes = sorted(range(len(z)), key=lane, reverse=True)
        for upper, lower in pairwise(axes):
            asm(f"lsls {SPARE}, {z[lower]}, #{8 * (lane(upper) - lane(lower))}")
            asm(f"subs {z[upper]}, {z[upper]}, {SPARE}", "cancels this byte in the product below")

    def is_signed(self, axis: int) -> bool:
        return self.shape.layout == "dsp" and axis % 4 >= 2

    def find_bucket(self, bucket: str) -> None:
        asm = self.asm
        self.copy(bucket, 0)
        if self.is_affine:
            asm(f"asrs {bucket}, {bucket}, #{self.shape.score_shift + 4}")
            asm(f"adds {bucket}, #16")
        else:
            asm(f"adds {bucket}, #{BYTE_OFFSET + 128}")
            asm(f"lsrs {bucket}, {bucket}, #3")

    def copy(self, register: str, axis: int) -> None:
        if axis in self.held_in:
            self.asm(f"mov {register}, {self.held_in[axis]}")
        else:
            self.asm(f"ldr {register}, {self.asm.slot(axis)}")

    def hold_z(self, low: list[str], high: list[str]) -> None:
        """Bring z into these registers as far as it fits, with its first axes in the low ones."""
        asm = self.asm
        count = sum(isinstance(name, int) for name in asm.stack)
        high = high[: max(count - len(low), 0)]
        while high:
            for axis, carrier in asm.pop(LOW[4 : 4 + len(high)]).items():
                self.held_in[axis] = high.pop(0)
                asm(f"mov {self.held_in[axis]}, {carrier}")
        self.held_in |= asm.pop(low[:count], "z stays in registers")

    def set_all_ones(self, register: str, but_the_sign: bool = False) -> None:
        self.asm(f"movs {SPARE}, #0")
        self.asm(f"mvns {SPARE}, {SPARE}")
        if but_the_sign:
            self.asm(f"lsrs {SPARE}, {SPARE}, #1")
        self.asm(f"mov {register}, {SPARE}")

    def scan_distances(self) -> None:
        asm, shape = self.asm, self.shape
        place, total, best, other = "r0", "r2", "r12", "r4"
        needs_other = shape.rank + shape.rank % 2 > 9 or shape.goal == "keys"
        self.hold_z(LOW[5 if needs_other else 4 :], ["lr", *HIGH_REGISTERS])
        self.start_from_last(place, SPARE, total)
        if shape.goal == "keys":
            asm(f"ldr {SPARE}, {asm.slot('keys')}")
            asm(f"mov {best}, {SPARE}")
        else:
            self.set_all_ones(best)
        asm.heading("Each prototype, the last one first. Of equals the first has the least key.")
        with asm.loop(shape.scored, "pl"):
            self.distance(total, other)
            asm(f"lsls {total}, {total}, #{shape.index_bits}")
            asm(f"adds {total}, {total}, {place}", "the key")
            if shape.goal == "keys":
                self.lower_key_of_class(best, total, place, other)
            else:
                asm(f"cmp {total}, {best}")
                with asm.skipped_if("hs"):
                    asm(f"mov {best}, {total}")
            asm(f"subs {place}, #1")
        self.conclude(best, place, SPARE)

    def lower_key_of_class(self, keys: str, key: str, place: str, old: str) -> None:
        asm = self.asm
        if self.shape.class_at is None:
            self.class_of(SPARE, place, SPARE)
        else:
            self.class_in_row(SPARE)
        asm(f"lsls {SPARE}, {SPARE}, #2")
        asm(f"add {SPARE}, {keys}")
        asm(f"ldr {old}, [{SPARE}]")
        asm(f"cmp {key}, {old}")
        with asm.skipped_if("hs"):
            asm(f"str {key}, [{SPARE}]")

    def distance(self, total: str, other: str) -> None:
        """Of the row that ends at TABLE, which moves to its start."""
        asm, shape, end, into = self.asm, self.shape, self.shape.stride, total
        for start in reversed(range(0, shape.stride, BYTE_REACH)):
            asm(f"subs {TABLE}, #{end - start}")
            for axis in range(shape.rank):
                if not start <= shape.head + lane(axis) < end:
                    continue
                asm(f"ldrb {into}, [{TABLE}, #{shape.head + lane(axis) - start}]")
                if self.is_signed(axis):
                    asm(f"sxtb {into}, {into}")
                if axis not in self.held_in:
                    self.copy(other, axis)
                self.add_square(total, into, self.held_in.get(axis, other))
                into = SPARE
            end = start

    def add_square(self, total: str, entry: str, z: str) -> None:
        self.asm(f"add {entry}, {z}", "the difference on one axis")
        self.asm(f"muls {entry}, {entry}, {entry}")
        if entry != total:
            self.asm(f"adds {total}, {total}, {entry}")

    def scan_scores(self) -> None:
        asm, shape = self.asm, self.shape
        total, best, end = "r0", "r12", "lr"
        self.hold_z(LOW[4:], HIGH_REGISTERS)
        self.open_list(total, SPARE, WORD, by_place=False)
        self.seek(shape.prototypes_at, SPARE, "the first row")
        copies = {1: 4, 2: 2, 3: 2}.get(shape.words, 1)
        if shape.scored > copies:
            asm.set(SPARE, shape.scored * shape.stride)
            asm(f"add {SPARE}, {TABLE}")
            asm(f"mov {end}, {SPARE}")
        self.set_all_ones(best, but_the_sign=True)
        asm.heading("Each prototype's score is |w|^2 - 2 z.w, plus the same amount for all, above")
        asm.heading("its index, so the first of equals is least. No byte is masked out: the higher")
        asm.heading("bytes that a product takes along cancel in the next, modulo 2^32.")

        def score() -> None:
            for first in range(0, shape.rank, 4):
                asm(f"ldm {TABLE}!, {braces([WORD] if first else [total, WORD])}")
                self.add_products(total, range(first, min(first + 4, shape.rank)))
            asm(f"cmp {total}, {best}")
            with asm.skipped_if("ge"):
                asm(f"mov {best}, {total}")

        self.unrolled(copies, score, f"cmp {TABLE}, {end}")
        self.at += shape.scored * shape.stride
        self.keep_low_bits(total, best, shape.score_shift, "the winner's index")
        self.class_of("r0", total, SPARE)

    def add_products(self, total: str, axes: range) -> None:
        """A factor in a low register multiplies a shifted copy of the word. For the other factors
        the word itself is shifted, so they come last."""
        asm, gone = self.asm, 0

        def is_near(axis: int) -> bool:
            return self.held_in.get(axis) in LOW

        ordered = sorted(axes, key=lambda axis: (not (axis % 4 and is_near(axis)), lane(axis)))
        for axis in ordered:
            shift, product = 8 * (lane(axis) % 4), SPARE
            if is_near(axis) and shift:
                asm(f"lsrs {SPARE}, {WORD}, #{shift}")
                asm(f"muls {SPARE}, {self.held_in[axis]}, {SPARE}")
            elif is_near(axis) and axis == ordered[-1]:
                asm(f"muls {WORD}, {self.held_in[axis]}, {WORD}")
                product = WORD
            else:
                self.copy(SPARE, axis)
                if shift:
                    asm(f"lsrs {WORD}, {WORD}, #{shift - gone}")
                asm(f"muls {SPARE}, {WORD}, {SPARE}")
                gone = shift
            asm(f"adds {total}, {total}, {product}", f"axis {axis}")


class Looped(Thumb):
    """For 16-bit tables, and for any model that is too large for the other kernels.

    z stays on the stack, and a loop goes over its axes four at a time.
    """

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

    def find_bucket(self, bucket: str) -> None:
        if self.shape.is_narrow:
            super().find_bucket(bucket)
            return
        self.copy(bucket, 0)
        self.asm(f"rsbs {bucket}, {bucket}, #0")
        self.asm(f"asrs {bucket}, {bucket}, #{self.shape.bits - 5}")
        self.asm(f"adds {bucket}, #16")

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
