"""Thumb assembly that adds up its own bytes, cycles and stack, as `verify.meter` counts them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

REGISTERS = [*(f"r{number}" for number in range(13)), "lr"]
LOW = REGISTERS[:8]
SHORT_BRANCH_REACH = 250
OPPOSITE = {"ne": "eq", "pl": "mi"}
TAKEN_BRANCH = {"m0plus": 1, "m4": 2}
HIGH_REGISTER = re.compile(r"\b(r8|r9|r1[012]|lr)\b")
# Thumb's 16-bit encodings: with any registers, and with r0 to r7 and small operands only.
ALWAYS_SHORT = re.compile(r"it[te]* \w+|b\w{0,2} \w+|(mov|add|cmp)(l[ost])? \w+, [a-z]\w+")
SHORT_IF_LOW = re.compile(
    r"(movs|mvns|adds|subs|rsbs|lsls|lsrs|asrs|muls|eors|sxtb|sxth|push|pop) .*"
    r"|(add|sub) \w+, (sp, )?#\d+|ldm \w+!, .*|(ldr|str)\w* \w+, \[\w+(, r\d)?\]"
)
AT_OFFSET = re.compile(r"(?:ldr|str)([bh]?) r\d, \[(r\d|sp), #(\d+)\]")
LARGEST_OFFSET = {"": 124, "h": 62, "b": 31}


class InstructionCost(NamedTuple):
    size: int
    cycles: int
    is_load: bool  # of one register; on the M4 the next such load takes a cycle less


@cache
def cost_of(instruction: str) -> InstructionCost:
    name = instruction.split()[0]
    if name.startswith(("ldm", "stm", "push", "pop")):
        cycles = 2 + instruction.partition("{")[2].count(",")
    elif name.startswith(("ldr", "str", "v")):  # Helium takes two beats of a vector each cycle
        cycles = 2
    else:
        cycles = 1
    return InstructionCost(2 if _is_short(instruction) else 4, cycles, name.startswith("ldr"))


def _is_short(instruction: str) -> bool:
    if ALWAYS_SHORT.fullmatch(instruction):
        return True
    if HIGH_REGISTER.search(
        instruction.replace("lr}", "") if "push" in instruction else instruction
    ):
        return False
    if found := AT_OFFSET.fullmatch(instruction):
        return int(found[3]) <= (1020 if found[2] == "sp" else LARGEST_OFFSET[found[1]])
    return bool(SHORT_IF_LOW.fullmatch(instruction))


class Line(NamedTuple):
    """An instruction or a label, or with no text the heading of a paragraph."""

    text: str
    note: str = ""


class Position(NamedTuple):
    """How much of a listing had been written at some point."""

    lines: int
    size: int
    cycles: int


def braces(registers: Iterable[str]) -> str:
    return "{" + ", ".join(in_order(registers)) + "}"


def in_order(registers: Iterable[str]) -> list[str]:
    """As block loads and stores take them: the lowest register has the lowest address."""
    return sorted(registers, key=REGISTERS.index)


class Listing:
    """Cycles are those of the longest path, under the timings of "m0plus" or "m4"."""

    def __init__(self, timing: str, has_thumb2: bool) -> None:
        self.timing, self.has_thumb2 = timing, has_thumb2
        self.lines: list[Line] = []
        self.size = self.cycles = self.deepest = self.most_runs = 0
        self.stack: list[object] = []  # what each word holds, the top first
        self.runs, self._labels, self._after_load = 1, 0, False

    def __call__(self, instruction: str, note: str = "") -> None:
        size, cycles, is_load = cost_of(instruction)
        if self.timing == "m4" and (
            instruction.startswith("str") or (is_load and self._after_load)
        ):
            cycles = 1
        self.lines.append(Line(instruction, note))
        self.size += size
        self.cycles += cycles * self.runs
        self._after_load = is_load

    def heading(self, text: str) -> None:
        self.lines.append(Line("", text))

    def new_label(self) -> int:
        self._labels += 1
        return self._labels

    def place(self, label: int) -> None:
        self.lines.append(Line(f"{label}:"))
        self._after_load = False

    def jump(self, label: int, note: str) -> None:
        self(f"b {label}f", note)
        self.cycles += TAKEN_BRANCH[self.timing] * self.runs

    @contextmanager
    def repeated(self, runs: int) -> Iterator[None]:
        """Count what is written inside as running `runs` times."""
        outer = self.runs
        self.runs *= runs
        self.most_runs = max(self.most_runs, self.runs)
        yield
        self.runs = outer

    @contextmanager
    def loop(self, turns: int, while_: str = "ne") -> Iterator[None]:
        """The body ends by setting the flags. A count up to "ne" of one turn needs no branch."""
        if turns == 1 and while_ == "ne":
            yield
            return
        top, start = self.new_label(), self.size
        self.place(top)
        with self.repeated(turns):
            yield
            if self.size - start <= SHORT_BRANCH_REACH:
                self(f"b{while_} {top}b")
            elif self.has_thumb2:
                self(f"b{while_}.w {top}b")
            else:
                done = self.new_label()
                self(f"b{OPPOSITE[while_]} {done}f")
                self(f"b {top}b")
                self.place(done)
                self.cycles += TAKEN_BRANCH[self.timing] * self.runs // turns
        self.cycles += TAKEN_BRANCH[self.timing] * (turns - 1) * self.runs

    @contextmanager
    def skipped_if(self, condition: str) -> Iterator[None]:
        past = self.new_label()
        self(f"b{condition} {past}f")
        before = self.cycles
        yield
        self.place(past)
        self.cycles = max(self.cycles, before + TAKEN_BRANCH[self.timing] * self.runs)

    @property
    def position(self) -> Position:
        return Position(len(self.lines), self.size, self.cycles)

    @contextmanager
    def shortcut_if_aligned(self, address: str, start: Position) -> Iterator[None]:
        """If `address` is a multiple of 4, what is written inside replaces all since `start`."""
        general, self.lines = self.lines[start.lines :], self.lines[: start.lines]
        shortcut, done, branch = self.new_label(), self.new_label(), TAKEN_BRANCH[self.timing]
        general_cycles = self.cycles - start.cycles
        width = ".w" if self.size - start.size > SHORT_BRANCH_REACH else ""
        self(f"tst {address}, #2")
        self(f"beq{width} {shortcut}f")
        self.lines += general
        self(f"b {done}f")
        self.place(shortcut)
        self.heading("The same for an address that is a multiple of 4.")
        before = self.cycles
        yield
        self.place(done)
        # The shortcut is the quicker path, so the general one sets the cost.
        assert self.cycles - before <= general_cycles
        self.cycles = before + branch * self.runs

    def push(self, registers: Sequence[str], note: str = "") -> None:
        """The caller says through `stacked` what the words hold, since a loop pushes many."""
        self(f"push {braces(registers)}", note)

    def stacked(self, names: Sequence[object]) -> None:
        self.stack[:0] = names
        self.deepest = max(self.deepest, len(self.stack))

    def pop(self, registers: Sequence[str], note: str = "") -> dict[object, str]:
        """Where each word that came off the stack now is."""
        if not registers:
            return {}
        self(f"pop {braces(registers)}", note)
        return {self.stack.pop(0): register for register in in_order(registers)}

    def slot(self, name: object) -> str:
        return f"[sp, #{4 * self.stack.index(name)}]"

    def drop_stack(self) -> None:
        if len(self.stack) >= 128:
            self.set("r1", 4 * len(self.stack))
            self("add sp, r1")
        elif self.stack:
            self(f"add sp, #{4 * len(self.stack)}")
        self.stack.clear()

    def set(self, register: str, value: int, note: str = "") -> None:
        """From immediates alone, so that the code holds no data. Thumb-1 needs a low register."""
        if value < 256:
            self(f"movs {register}, #{value}", note)
        elif self.has_thumb2:
            self(f"movw {register}, #{value & 0xFFFF}", note)
            if value >> 16:
                self(f"movt {register}, #{value >> 16}")
        else:
            self.set(register, value >> 8, note)
            self(f"lsls {register}, {register}, #8")
            self(f"adds {register}, #{value & 255}")

    def add(self, register: str, value: int, spare: str, note: str = "") -> None:
        name, amount = "add" if value > 0 else "sub", abs(value)
        if amount == 0:
            return
        if amount < 256:
            self(f"{name}s {register}, #{amount}", note)
        elif self.has_thumb2 and amount < 4096:
            self(f"{name}w {register}, {register}, #{amount}", note)
        else:
            self.set(spare, amount)
            self(f"{name}s {register}, {register}, {spare}", note)
