"""Clang from the `ziglang` package, Arm's GCC where it is on PATH, and the user's own compiler."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from lvq_edge.errors import LvqError, require
from lvq_edge.files import scratch_folder
from lvq_edge.targets import Core

GCC, CLANG = "arm-none-eabi-gcc", "Clang"
# Without its run-time library, which the header must not need, Zig has no cache to fill.
ZIG_CC = [sys.executable, "-m", "ziglang", "cc", "-g0", "-ffreestanding", "-nostdlib"]
ZIG_CC += ["-fno-sanitize=undefined", "-fno-stack-protector", "-fomit-frame-pointer"]
DROP_UNUSED = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
CAUSE = "[Ee]rror|undefined|will not fit|cannot find|overlaps|multiple definition|unimplemented"

Arguments = Sequence[str | Path]


@dataclass(frozen=True)
class UserCompiler:
    """A compiler with GCC's command line, and the flags that name its core."""

    program: tuple[str, ...]
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([*self.program, *self.flags])

    @cached_property
    def macros(self) -> dict[str, str]:
        """The macros that the compiler predefines."""
        with scratch_folder() as folder:
            empty = Path(folder, "empty.c")
            empty.touch()
            return macros_of([*self.program, *self.flags], empty, f"cannot use {self}")

    def build(self, arguments: Arguments, output: Path, for_core: bool) -> None:
        """Each file is compiled apart, so that by-products such as .gcno stay beside `output`."""
        sources = [Path(one) for one in arguments if str(one).endswith(".c")]
        others = [one for one in arguments if not str(one).endswith(".c")]
        # Warnings are off because the user's -Werror would apply to the harness too.
        own, machine = [*self.program, *self.flags, "-w"], str(self)
        objects = [output.with_name(f"{source.stem}.o") for source in sources]
        for source, compiled in zip(sources, objects, strict=True):
            run_compiler([*own, *others, "-c", source], compiled, machine)
        libraries = []
        if for_core:
            runtime = str(files("lvq_edge.firmware_harness") / "lvq_runtime.S")
            objects.append(output.with_name("lvq_runtime.o"))
            run_compiler([*own, "-c", "-x", "assembler-with-cpp", runtime], objects[-1], machine)
            # GCC brings its libraries for the core, and Clang seldom does.
            libraries = ["-nostdlib", *([] if "__clang__" in self.macros else ["-lc", "-lgcc"])]
        run_compiler([*own, *others, "-x", "none", *objects, *libraries], output, machine)


Compiler = str | UserCompiler  # the names are GCC and CLANG


def user_compiler(program: str, flags: str) -> UserCompiler:
    """From the text of --cc and --cflags. A path with spaces needs no quotes of its own."""
    words = [program] if shutil.which(program) else _split(program, "--cc")
    require(words, "--cc is empty; name a compiler, such as arm-none-eabi-gcc")
    require_program(words[0], "use the compiler of --cc")
    return UserCompiler(tuple(words), tuple(_split(flags, "--cflags")))


def _split(text: str, option: str) -> list[str]:
    try:
        # On Windows a backslash separates folders, and escapes nothing.
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise LvqError(f"cannot split {option} into words: {str(error).lower()}") from error


def best_compiler(core: Core) -> str:
    """GCC where there is one, because budgets are defined for it."""
    return GCC if core.gcc_flags and shutil.which(GCC) else CLANG


def require_program(program: str, purpose: str) -> None:
    require(shutil.which(program), f"cannot {purpose}: {program} is not on PATH")


def build_for_host(arguments: Arguments, library: Path) -> None:
    run_compiler([*ZIG_CC, "-shared", "-O2", *arguments], library, "the host")


def command_for(core: Core, compiler: Compiler) -> list[str]:
    if isinstance(compiler, UserCompiler):
        return [*compiler.program, *compiler.flags]
    if compiler == GCC:
        require_program(GCC, f"build for the {core.title}")
        return [GCC, *core.gcc_flags.split(), "-nostartfiles", "-O2"]
    return [*ZIG_CC, *core.clang_flags.split(), "-O2"]


def build_for_core(core: Core, compiler: Compiler, arguments: Arguments, image: Path) -> None:
    """Compile and link. An optimisation level among `arguments` replaces -O2."""
    if isinstance(compiler, UserCompiler):
        compiler.build([*DROP_UNUSED, *arguments], image, for_core=True)
    else:
        command = [*command_for(core, compiler), *DROP_UNUSED, *arguments]
        run_compiler(command, image, f"the {core.title}")


def macros_of(command: Arguments, source: Path, failure: str) -> dict[str, str]:
    """Every macro that is defined at the end of `source`, which lies in a scratch folder."""
    output = source.with_name("macros.txt")
    _run([*command, "-w", "-E", "-dM", source], output, failure)
    require(output.exists(), f"{failure}: it does not take GCC's options -E, -dM and -o")
    return dict(re.findall(r"^#define (\w+) ?(.*)", output.read_text(errors="replace"), re.M))


def run_compiler(command: Arguments, output: Path, machine: str) -> None:
    _run(command, output, f"the header does not build for {machine}")


def _run(command: Arguments, output: Path, failure: str) -> None:
    with scratch_folder() as cache:
        try:
            done = subprocess.run(
                [*command, "-o", output],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache},
            )
        except OSError as error:
            raise LvqError(f"{failure}: {error.strerror}") from error
    if done.returncode:
        lines = done.stderr.replace(f"{output.parent}{os.sep}", "").splitlines()
        errors = (line for line in lines if re.search(CAUSE, line))
        cause = next(errors, " ".join(lines) or f"exit status {done.returncode}")
        raise LvqError(f"{failure}: {cause}")
