"""The tables of the correction of a recording's samples in C."""

from lvq_edge.export.tables import Block, CArray
from lvq_edge.fixed.frontend.windows import Windows


def correction_blocks(windows: Windows | None) -> list[Block]:
    if not (windows and (correction := windows.correction)):
        return []
    names = windows.channels
    tables = [
        CArray("biases", "int32", correction.biases, "With the rounding.", names),
        CArray("weights", "int16", correction.weights.ravel(), "The taps of each channel."),
        CArray("sources", "uint8", correction.sources.ravel(), "The channel that each tap reads."),
    ]
    return [Block("correction", tables)]
