"""Short names for the cores of export/targets.py."""

from lvq_edge.export.targets import CORES, M0, TARGET_TABLE, Core

__all__ = ["M0", "Core"]

M0PLUS, M3, M4, M7, M33, M55 = (CORES[f"cortex-m{n}"] for n in ("0plus", 3, 4, 7, 33, 55))
RV32 = CORES["riscv32"]
BOARD_CORES = (M0, *(core for core in CORES.values() if core.board))
CORES_OF_TARGET = {name: target.cores for name, target in TARGET_TABLE.items()}
