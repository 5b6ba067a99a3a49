"""The DSP kernel for 16-bit tables. A distance fills its word, so the winner has a register."""

from lvq_edge.export.kernels.base import TABLE
from lvq_edge.export.kernels.dsp import Dsp, Load
from lvq_edge.export.kernels.shape import Shape


class WideDsp(Dsp):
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

    def find_slab(self, slab: str) -> None:
        self.asm(f"sbfx {slab}, {self.fetch(0, slab)}, #{self.shape.bits - 5}, #5")
        self.asm(f"adds {slab}, #16")

    def scan_distances(self) -> None:
        asm, shape = self.asm, self.shape
        place, total, best, winner, *words = self.hold_z(5)
        self.start_from_last(place, best, total)
        spare = words.pop() if len(self.homes) * 2 < shape.rank else ""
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
