"""What the commands say about windows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lvq_edge.cli.text import field, listing

if TYPE_CHECKING:
    from lvq_edge.fixed.frontend.windows import Windows
    from lvq_edge.fixed.model import FixedModel


def window_fields(windows: "Windows | None") -> Iterator[str]:
    if windows:
        pace = "one in each row" if windows.whole_rows else f"one every {windows.hop}"
        yield field("Window", f"{windows.length} samples, {pace}")
        rate = windows.sample_rate
        yield field("Sample rate", f"{rate:g} Hz" if rate else "unknown; train --rate states it")
        kept = [windows.channels[channel] for channel in windows.read_channels]
        dropped = [name for name in windows.channels if name not in kept]
        unused = f"; not needed: {listing(dropped)}" if dropped else ""
        yield field("Channels", f"{len(kept)}: {listing(kept)}{unused}")


def window_facts(model: "FixedModel") -> dict[str, object]:
    """The further keys of `info --json`."""
    if not (windows := model.windows):
        return {"sample_rate": None}
    return {
        "window": windows.length,
        "hop": windows.hop,
        "sample_rate": windows.sample_rate,
        "channels": windows.channels,
        "kept_channels": [windows.channels[channel] for channel in windows.read_channels],
        "window_features": model.features,
    }
