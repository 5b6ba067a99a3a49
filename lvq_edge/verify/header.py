"""The user's exported header, as it is on disk."""

import re
from pathlib import Path
from typing import NamedTuple

from lvq_edge.errors import LvqError, require
from lvq_edge.export.header import model_hash
from lvq_edge.fixed.model import FixedModel
from lvq_edge.verify.interface import Interface, check_interface


class Header(NamedTuple):
    prefix: str
    target: str
    files: dict[str, bytes]  # <prefix>.h, and <prefix>.c where the code is in a pair
    interface: Interface  # as the model demands it

    @property
    def text(self) -> str:
        return b"".join(self.files.values()).decode(errors="replace")

    @property
    def kernels(self) -> list[str]:
        """The names of the tuned kernels that it holds."""
        return re.findall(r'^#\s*define\s+\w+_KERNEL\s+"(\w+)"', self.text, re.MULTILINE)


def read_header(path: Path, model: FixedModel) -> Header:
    """Refuses a header that was not exported from `model`, or whose interface was edited."""
    content = _read(path, "make it with `lvq-edge export`, or name another with --header")
    text = content.decode(errors="replace")
    prefix = re.search(r"^\s*\}\s*(\w+)_result_t;", text, re.MULTILINE)
    stamp = re.search(r"^#\s*define\s+\w+_HASH\s+0x([0-9A-F]+)", text, re.MULTILINE)
    target = re.search(r"^\s*\* Target:\s+([\w-]+)", text, re.MULTILINE)
    if not (prefix and stamp and target):
        raise LvqError(f"{path} is not a header from `lvq-edge export`")
    require(
        int(stamp[1], 16) == model_hash(model),
        f"{path} was exported from another model (hash {stamp[1]}, where this model has "
        f"{model_hash(model):08X}); export it again, or name its model with -m",
    )
    interface = Interface.of_model(model)
    check_interface(path, text, prefix[1], interface)
    files = {f"{prefix[1]}.h": content}
    if re.search(r"^#\s*define\s+\w+_API\s+extern", text, re.MULTILINE):
        files[f"{prefix[1]}.c"] = _read(path.with_suffix(".c"), f"it holds the code of {path}")
    return Header(prefix[1], target[1], files, interface)


def _read(path: Path, advice: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LvqError(f"cannot read {path}: {error.strerror}; {advice}") from error
