"""The kernels for the DSP extension (Cortex-M4, M7, M33) and for Helium (Cortex-M55)."""

from typing import ClassVar, Literal

from lvq_edge.export.kernels.base import TABLE, Kernel, X
from lvq_edge.export.kernels.listing import braces, in_order
from lvq_edge.export.kernels.shape import BYTE_OFFSET, CLASS_BITS, Shape, lane

# r12 and lr cost nothing to use, and r2 to r7 have the short encodings.
CHEAPEST_FIRST = ["r0", "r2", "r3", "r4", "r5", "r12", "lr", "r6", "r7", "r8", "r9", "r10", "r11"]
MOST_PAIRS_HELD = 8
# Helium holds z in q0 to q2, which need no saving; the layout "dsp" takes q2 for a mask.
MAX_HELIUM_RANK = {"compact": 48, "thumb": 48, "dsp": 32}

# How inputs are read: two as one word, two as halfwords, or the last of an odd number.
Load = Literal["word", "halves", "last"]


class Dsp(Kernel):
    """SMLAD does two products at once.

    z is held as pairs of int16; pair i, of axes 2 i and 2 i + 1, has the name i.
    """

    CYCLES_FOR_HALVES: ClassVar[int] = 2  # more than for a word, for each pair of inputs

    @staticmethod
    def serves(shape: Shape) -> bool:
        return shape.packs_keys and (shape.layout != "dsp" or shape.goal == "class")

    @property
    def is_affine(self) -> bool:
        return self.shape.layout == "dsp"

    def accumulators(self) -> list[str]:
        """One for each row of the map that a pass works out."""
        return ["r2", "r3", "r4", "r5"] if self.is_affine else ["r2", "r3"]

    def project(self) -> None:
        asm, shape, sums = self.asm, self.shape, self.accumulators()
        passes = self.passes(len(sums))
        free = [register for register in CHEAPEST_FIRST if register not in (X, *sums)]
        is_single = shape.rank <= len(sums) and shape.goal != "nearest"
        biases = TABLE if is_single else free.pop(0)
        counter = free.pop(0) if passes[0][2] > 1 else ""
        asm.heading("z = (A x + b) >> shift, saturated.")
        if not is_single:
            self.split_tables(biases, sums[0])
        for first, rows, turns in passes:
            is_last = turns == 1 and first + rows >= shape.rank
            used = sums[: rows + rows % 2]
            if turns > 1:
                asm.set(counter, turns)
            with asm.loop(turns):
                loaded = used[:rows] if shape.is_diagonal else used
                asm(f"ldm {biases}!, {braces(loaded)}", "the biases of these rows")
                self.at = shape.weights_at if is_single else self.at
                if shape.is_diagonal:
                    self.at += turns * self.scale(used, rows, free)
                else:
                    self.at += turns * self.multiply(used, rows, free, is_last)
                packed = self.pack(used)
                if not is_last:
                    asm.push(packed)
                if turns > 1:
                    asm(f"subs {counter}, #1")
            for turn in range(turns):
                self.record_pairs((first + turn * rows) // 2, packed, is_last)

    def record_pairs(self, first_pair: int, packed: list[str], is_held: bool) -> None:
        names = list(range(first_pair, first_pair + len(packed)))
        if is_held:
            self.held_in.update(zip(names, packed, strict=True))
        else:
            self.asm.stacked(names)

    def scale(self, sums: list[str], rows: int, free: list[str]) -> int:
        value, weight, size = free[0], free[1], self.shape.entry_size
        for total in sums[:rows]:
            self.asm(f"ldrsh {value}, [{X}], #2")
            self.asm(f"ldrs{'b' if size == 1 else 'h'} {weight}, [{TABLE}], #{size}")
            self.asm(f"mla {total}, {value}, {weight}, {total}")
        if rows % 2:
            self.asm(f"movs {sums[-1]}, #0")
        return rows * size

    def multiply(self, sums: list[str], rows: int, free: list[str], is_last: bool) -> int:
        """Add every input's share to `sums`. The result is how far TABLE has moved."""
        asm, shape = self.asm, self.shape
        pairs, is_odd = divmod(shape.inputs, 2)
        copies = 4 if self.is_affine else 1
        turns = pairs // copies if pairs >= 2 * copies else 0
        counter, free = (free[0], free[1:]) if turns else ("", free)
        inputs, lines = free[0], len(sums) // 2

        def weigh_pairs(load: Load) -> None:
            if turns:
                with asm.loop(turns):
                    for _ in range(copies):
                        self.weigh(sums[:rows], free, load)
                    asm(f"subs {counter}, #1")
            for _ in range(pairs - turns * copies):
                self.weigh(sums[:rows], free, load)

        if turns:
            asm.set(counter, turns)
        # A word cannot be loaded from every x, since firmware may trap unaligned loads. A second
        # copy of the loop, for an aligned x, is added where it saves a cycle for each byte.
        start = asm.position
        weigh_pairs("halves")
        if self.CYCLES_FOR_HALVES * pairs * asm.runs >= asm.size - start.size > 0:
            with asm.shortcut_if_aligned(X, start):
                weigh_pairs("word")
        if is_odd:
            self.weigh(sums[:rows], free, "last")
        if is_last:
            return shape.line
        asm.add(X, -4 * pairs, inputs, "back to x[0]")
        asm.add(TABLE, shape.line * (lines - 1), inputs)
        return shape.line * lines

    def load_inputs(self, load: Load, first: str, second: str) -> None:
        """Only "halves" uses `second`; a "word" leaves both inputs in `first`."""
        if load == "halves":
            self.asm(f"ldrh {second}, [{X}, #2]")
        if load == "last":
            self.asm(f"ldrh {first}, [{X}]")
        else:
            self.asm(f"{'ldr' if load == 'word' else 'ldrh'} {first}, [{X}], #4")

    def weigh(self, sums: list[str], free: list[str], load: Load) -> None:
        """Add the share of the next two inputs."""
        asm, (inputs, unpacked, *words) = self.asm, free
        self.load_inputs(load, inputs, unpacked)
        if len(sums) > 2:
            asm(f"ldr {words[1]}, [{TABLE}, #{self.shape.line}]")
        asm(f"ldr {words[0]}, [{TABLE}], #4", "two inputs' weights in two rows")
        if load == "halves":
            asm(f"pkhbt {inputs}, {inputs}, {unpacked}, lsl #16")
        for row, total in enumerate(sums):
            asm(f"sxtb16 {unpacked}, {words[row // 2]}{', ror #8' if row % 2 else ''}")
            asm(f"smlad {total}, {inputs}, {unpacked}, {total}")

    def saturate(self, sums: list[str]) -> None:
        shift = f", asr #{self.shape.shift}" if self.shape.shift else ""
        for total in sums:
            self.asm(f"ssat {total}, #{self.shape.bits}, {total}{shift}")

    def pack(self, sums: list[str]) -> list[str]:
        asm = self.asm
        self.saturate(sums)
        if self.is_affine:
            asm(f"lsls {sums[0]}, {sums[0]}, #8")
            asm(f"pkhbt {sums[0]}, {sums[0]}, {sums[1]}, lsl #24", "256 z, for bytes 0 and 2")
        if offset := sums[2:] if self.is_affine else sums:
            for total in offset:
                asm(f"subs {total}, #{BYTE_OFFSET}")
            asm(f"pkhbt {offset[0]}, {offset[0]}, {offset[1]}, lsl #16", f"z - {BYTE_OFFSET}")
        if self.is_affine and offset:
            asm(f"ssub16 {sums[0]}, {sums[0]}, {sums[2]}", "cancels the low byte of a halfword")
        return sums[::2]

    def find_bucket(self, bucket: str) -> None:
        asm, pair = self.asm, self.fetch(0, bucket)
        if self.is_affine:
            asm(f"sbfx {bucket}, {pair}, #11, #5")
            asm(f"adds {bucket}, #16")
        else:
            asm(f"subs {bucket}, {pair}, #1" if pair != bucket else f"subs {bucket}, #1")
            asm(f"ubfx {bucket}, {bucket}, #3, #5", "z + 128, modulo 256")

    def fetch(self, pair: int, spare: str) -> str:
        if pair not in self.held_in:
            self.asm(f"ldr {spare}, {self.asm.slot(pair)}")
        return self.held_in.get(pair, spare)

    def hold_z(self, reserved: int) -> list[str]:
        """Bring z into registers as far as it fits. The others are returned, cheapest first."""
        pairs = -(-self.shape.rank // 2)
        wanted = (pairs if pairs <= MOST_PAIRS_HELD else MOST_PAIRS_HELD - 2) - len(self.held_in)
        free = [register for register in CHEAPEST_FIRST if register not in self.held_in.values()]
        self.held_in |= self.asm.pop(free[reserved : reserved + wanted], "z stays in registers")
        return free[:reserved] + free[reserved + wanted :]

    def scan_distances(self) -> None:
        asm, shape = self.asm, self.shape
        place, total, best, spare, *words = self.hold_z(4)
        self.start_from_last(place, spare, total)
        if shape.goal == "keys":
            asm(f"ldr {best}, {asm.slot('keys')}")
        else:
            asm(f"mov.w {best}, #-1")
        asm.heading("Each prototype, the last one first. Of equals the first has the least key.")
        with asm.loop(shape.scored, "pl"):
            self.distance(total, spare, words)
            asm(f"add {total}, {place}, {total}, lsl #{shape.index_bits}", "the key")
            if shape.goal == "keys":
                self.lower_key_of_class(best, total, place, spare, words[0])
            else:
                asm(f"cmp {total}, {best}")
                asm("it lo")
                asm(f"movlo {best}, {total}")
            asm(f"subs {place}, #1")
        self.conclude(best, place, spare)

    def lower_key_of_class(self, keys: str, key: str, place: str, label: str, old: str) -> None:
        if self.shape.class_at is None:
            self.class_of(label, place, label)
        else:
            self.class_in_row(label)
        self.asm(f"ldr {old}, [{keys}, {label}, lsl #2]")
        self.asm(f"cmp {key}, {old}")
        self.asm("it lo")
        self.asm(f"strlo {key}, [{keys}, {label}, lsl #2]")

    def distance(self, total: str, spare: str, free: list[str]) -> None:
        """Of the row that ends at TABLE, which moves to its start."""
        asm, shape, left = self.asm, self.shape, self.shape.words
        is_first = True
        while left:
            words = in_order(free[:left])
            left -= len(words)
            if len(words) > 1:
                asm(f"ldmdb {TABLE}!, {braces(words)}", f"each byte is {BYTE_OFFSET} - w")
            else:
                asm(f"ldr {words[0]}, [{TABLE}, #-4]!", f"each byte is {BYTE_OFFSET} - w")
            for pair in range(2 * left, min(2 * (left + len(words)), -(-shape.rank // 2))):
                z, word = self.fetch(pair, spare), words[pair // 2 - left]
                asm(f"uxtab16 {spare}, {z}, {word}{', ror #8' if pair % 2 else ''}", "z - w")
                self.add_squares(total, spare, pair, is_first)
                is_first = False
        asm.add(TABLE, -shape.head, spare)

    def add_squares(self, total: str, differences: str, pair: int, is_first: bool) -> None:
        start, add = ("smuad", "smlad") if 2 * pair + 1 < self.shape.rank else ("smulbb", "smlabb")
        operands = f"{total}, {differences}, {differences}"
        self.asm(f"{start} {operands}" if is_first else f"{add} {operands}, {total}")

    def scan_scores(self) -> None:
        asm, shape = self.asm, self.shape
        winner, best, counter, *free = self.hold_z(3)
        spare = free.pop() if asm.stack else ""
        self.open_list(winner, best, counter)
        self.seek(shape.prototypes_at, best, "the first row")
        copies = 8 if shape.words == 1 else 4 if shape.words <= 4 else 1
        if shape.scored > copies:
            asm.set(counter, -(-shape.scored // copies))
        asm(f"mvn {best}, #0x80000000")
        asm.heading("Each prototype's score is 128 (|w|^2 - 2 z.w), plus the same amount for all.")
        asm.heading("Its class is in the seven low bits, which are cleared in the best score, so")
        asm.heading("a tie changes nothing. A halfword serves whole as 256 times its high byte.")

        def score() -> None:
            total, *words = in_order(free[: 1 + shape.words])
            for first in range(0, shape.words, len(words)):
                batch = words[: shape.words - first]
                loaded = batch if first else [total, *batch]
                if len(loaded) > 1:
                    asm(f"ldm {TABLE}!, {braces(loaded)}")
                else:
                    asm(f"ldr {loaded[0]}, [{TABLE}], #4")
                for place, word in enumerate(batch, first):
                    if 4 * place + 2 < shape.rank:
                        asm(f"smlad {total}, {word}, {self.fetch(2 * place + 1, spare)}, {total}")
                        asm(f"uxtb16 {word}, {word}")
                    asm(f"smlad {total}, {word}, {self.fetch(2 * place, spare)}, {total}")
            asm(f"cmp {total}, {best}")
            asm("itt lt")
            asm(f"biclt {best}, {total}, #{(1 << CLASS_BITS) - 1}")
            asm(f"movlt {winner}, {total}")

        self.unrolled(copies, score, f"subs {counter}, #1")
        self.keep_low_bits("r0", winner, CLASS_BITS, "the winner's class")


class WideDsp(Dsp):
    """For 16-bit tables. A distance fills its word, so the winner's place has a register."""

    CYCLES_FOR_HALVES = 1

    @staticmethod
    def serves(shape: Shape) -> bool:
        return not shape.is_narrow and shape.can_unroll and shape.goal == "class"

    def weigh(self, sums: list[str], free: list[str], load: Load) -> None:
        first, *words, second = free[:4]
        self.load_inputs(load, first, second)
        for word in words:
            self.asm(f"ldr {word}, [{TABLE}], #4", "an input's weights in two rows")
        inputs = [(first, "b"), (second, "b") if load == "halves" else (first, "t")]
        for (register, half), word in zip(inputs, words, strict=True):
            for total, row in zip(sums, "bt", strict=True):
                self.asm(f"smla{half}{row} {total}, {register}, {word}, {total}")

    def pack(self, sums: list[str]) -> list[str]:
        self.saturate(sums)
        self.asm(f"pkhbt {sums[0]}, {sums[0]}, {sums[1]}, lsl #16")
        return sums[:1]

    def find_bucket(self, bucket: str) -> None:
        self.asm(f"sbfx {bucket}, {self.fetch(0, bucket)}, #{self.shape.bits - 5}, #5")
        self.asm(f"adds {bucket}, #16")

    def scan_distances(self) -> None:
        asm, shape = self.asm, self.shape
        place, total, best, winner, *words = self.hold_z(5)
        self.start_from_last(place, best, total)
        spare = words.pop() if len(self.held_in) * 2 < shape.rank else ""
        asm(f"mov.w {best}, #-1")
        asm.heading("Each prototype, the last one first, so that of equals the first wins.")
        with asm.loop(shape.scored, "pl"):
            asm(f"subs {TABLE}, #{shape.stride}")
            pairs = range(-(-shape.rank // 2))
            for first in pairs[:: len(words)]:
                batch = list(zip(pairs[first:], words, strict=False))
                for pair, word in batch:
                    load = "ldr" if 2 * pair + 1 < shape.rank else "ldrh"
                    asm(f"{load} {word}, [{TABLE}, #{4 * pair}]")
                for pair, word in batch:
                    asm(f"ssub16 {word}, {self.fetch(pair, spare)}, {word}", "z - w")
                    self.add_squares(total, word, pair, is_first=pair == 0)
            asm(f"cmp {total}, {best}")
            asm("itt ls")
            asm(f"movls {best}, {total}")
            asm(f"movls {winner}, {place}")
            asm(f"subs {place}, #1")
        self.class_of_place(winner, best)


class Helium(Dsp):
    """Helium does eight products of the map, or 16 axes, at once.

    z is held as bytes, stored as those of the prototypes are; word i has the name i.
    """

    @staticmethod
    def serves(shape: Shape) -> bool:
        return shape.packs_keys and shape.rank <= MAX_HELIUM_RANK[shape.layout]

    @property
    def is_affine(self) -> bool:
        return False

    def accumulators(self) -> list[str]:
        return ["r2", "r4", "r6", "r8"]  # VMLADAV adds to even registers only

    def multiply(self, sums: list[str], rows: int, free: list[str], is_last: bool) -> int:
        asm, shape = self.asm, self.shape
        counter, second = free[:2]
        turns, rest = divmod(shape.inputs, 8)

        def load(vector: str, address: str, is_partial: bool) -> None:
            if is_partial:
                asm("vpst")
            asm(f"vldrh{'t' if is_partial else ''}.u16 {vector}, {address}")

        def step(is_partial: bool) -> None:
            after = "" if is_partial else ", #16"
            load("q0", f"[{X}]{after}", is_partial)
            for first in reversed(range(0, rows, 2)):
                if first:
                    asm(f"addw {second}, {TABLE}, #{shape.line}")
                load("q1", f"[{second}]" if first else f"[{TABLE}]{after}", is_partial)
                for row in range(first, min(first + 2, rows)):
                    asm(f"vmovl{'bt'[row % 2]}.s8 q2, q1")
                    asm(f"vmladava.s16 {sums[row]}, q0, q2")

        if turns:
            asm.set(counter, turns)
            with asm.loop(turns):
                step(is_partial=False)
                asm(f"subs {counter}, #1")
        if rest:
            asm.set(counter, rest)
            asm(f"vctp.16 {counter}", "nothing is read past the end of x")
            step(is_partial=True)
        moved = shape.line * (len(sums) // 2)
        asm.add(X, -16 * turns, counter, "back to x[0]")
        asm.add(TABLE, moved - 16 * turns, counter)
        return moved

    def pack(self, sums: list[str]) -> list[str]:
        self.saturate(sums)
        for axis, total in enumerate(sums):
            self.asm(f"rsb {total}, {total}, #{BYTE_OFFSET}")
            if axis:
                self.asm(f"orr {sums[0]}, {sums[0]}, {total}, lsl #{8 * lane(axis)}")
        return sums[:1]

    def record_pairs(self, first_pair: int, packed: list[str], is_held: bool) -> None:
        super().record_pairs(first_pair // 2, packed, is_held)

    def hold_z(self, reserved: int) -> list[str]:
        asm, shape = self.asm, self.shape
        for word in reversed(range(shape.words)):
            if word not in self.held_in:
                asm.pop(["r2"])
            asm(f"vmov.32 q{word // 4}[{word % 4}], r2")
        if shape.rank % 16:
            asm.set("r2", sum(1 << lane(axis) for axis in range(shape.rank % 16)))
            asm("vmsr p0, r2", "the bytes of the last vector that are axes")
        if shape.layout == "dsp":
            asm("vmov.i16 q2, #0x8000", "the bits that this layout stores flipped")
        return CHEAPEST_FIRST

    def find_bucket(self, bucket: str) -> None:
        self.asm(f"vmov.u8 {bucket}, q0[0]")
        self.asm(f"rsb {bucket}, {bucket}, #255")
        self.asm(f"lsrs {bucket}, {bucket}, #3")

    def distance(self, total: str, spare: str, free: list[str]) -> None:
        asm, shape = self.asm, self.shape
        asm.add(TABLE, -shape.stride, spare)
        for first in range(0, shape.rank, 16):
            only = "t" if shape.rank - first < 16 else ""
            if only:
                asm("vpstttt" if shape.layout == "dsp" else "vpsttt")
            asm(f"vldrb{only}.u8 q3, [{TABLE}, #{shape.head + first}]")
            if shape.layout == "dsp":
                asm(f"veor{only} q3, q3, q2")
            asm(f"vabd{only}.u8 q3, q3, q{first // 16}", "|z - w|")
            asm(f"vmladav{'a' if first else ''}{only}.u8 {total}, q3, q3")
