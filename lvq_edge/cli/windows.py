"""The flags of `train` for raw recordings, and what the commands say about windows."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from lvq_edge.cli.text import field, listing
from lvq_edge.recordings.options import FAMILIES, WindowOptions

if TYPE_CHECKING:
    from lvq_edge.fixed.frontend.windows import Windows
    from lvq_edge.fixed.model import FixedModel

Command = Callable[..., Any]

_FLAGS = (
    click.option(
        "--window", type=int, metavar="N", help="DATA is raw samples: classify windows of N."
    ),
    click.option(
        "--hop",
        type=int,
        metavar="N",
        help="Samples from one window to the next.  [default: half a window]",
    ),
    click.option(
        "--features",
        metavar="LIST",
        help=f"The window features to choose from.  [default: {', '.join(FAMILIES)}]",
    ),
    click.option(
        "--whole-rows",
        type=click.Choice(["by-sample", "by-channel"]),
        help="Each row is one window, ordered x0 y0 x1 y1 (by-sample) or x0 x1 y0 y1.",
    ),
)


def window_options(command: Command) -> Command:
    """Pass the command `windows`, which is None without --window."""

    @functools.wraps(command)
    def with_windows(
        *args: Any, window: int | None, hop: int | None, features: str | None, **given: Any
    ) -> Any:
        whole_rows = given.pop("whole_rows")
        if window is None:
            if (hop, features, whole_rows) != (None, None, None):
                raise click.UsageError("--hop, --features and --whole-rows need --window")
            return command(*args, windows=None, **given)
        if whole_rows and hop not in (None, window):
            raise click.UsageError("--whole-rows takes no --hop")
        if hop is None:
            hop = window if whole_rows else window // 2
        windows = WindowOptions(window, hop, _families(features), whole_rows)
        return command(*args, windows=windows, **given)

    decorated: Command = with_windows
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated


def _families(text: str | None) -> tuple[str, ...]:
    names = list(FAMILIES) if text is None else text.lower().replace(",", " ").split()
    if not names or set(names) - set(FAMILIES):
        raise click.BadParameter(f"choose from {', '.join(FAMILIES)}", param_hint="--features")
    return tuple(name for name in FAMILIES if name in names)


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
