"""What every front end offers, and the front end of a table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from lvq_edge.fixed.scaling import Scaling


class Extracted(NamedTuple):
    """What a front end makes of one piece of data."""

    values: np.ndarray  # the classifier's features, for each answer that is due
    rows: np.ndarray  # for each answer, the last row behind it, counted from 0 in this piece
    raw: np.ndarray  # all that `model_quantize` is given: the rows, or the samples
    samples: np.ndarray  # a recording's int16 samples, after those left over from earlier pieces
    starts: np.ndarray  # where each window starts in `samples`


# Takes consecutive pieces: their rows, whether each row is finite, and the run of each.
Extractor = Callable[[np.ndarray, np.ndarray, np.ndarray], Extracted]


class FrontEnd(Protocol):
    unit: ClassVar[str]  # what one answer is for: a "row" or a "window"

    @property
    def channels(self) -> list[str]:
        """The names of the values that `model_quantize` takes."""

    @property
    def scaling(self) -> Scaling:
        """The scaling of `model_quantize`."""

    @property
    def file_columns(self) -> list[str]:
        """The columns of a data file."""

    @property
    def sample_rate(self) -> float | None: ...

    @property
    def span(self) -> int:
        """How many rows of a file stand behind one answer."""

    @property
    def overlap(self) -> int:
        """How many answers on either side share samples with one."""

    def quantize(self, raw: np.ndarray) -> np.ndarray:
        """`model_quantize` for each row or sample."""

    def extractor(self) -> Extractor:
        """A new one for each stream of data, since it keeps the samples between pieces."""

    def in_sensor_units(self, values: np.ndarray) -> np.ndarray:
        """Rows of features, as a person would read them."""


@dataclass(frozen=True)
class PassThrough:
    """The front end of a table, whose columns are the classifier's features."""

    channels: list[str]
    scaling: Scaling

    unit: ClassVar[str] = "row"
    sample_rate = None
    span = 1
    overlap = 0

    @property
    def file_columns(self) -> list[str]:
        return self.channels

    def quantize(self, raw: np.ndarray) -> np.ndarray:
        return self.scaling.apply(raw)

    def extractor(self) -> Extractor:
        def extract(raw: np.ndarray, _is_whole: np.ndarray, _runs: np.ndarray) -> Extracted:
            rows = np.arange(len(raw))
            return Extracted(raw, rows, raw, np.zeros((1, raw.shape[1]), np.int16), rows)

        return extract

    def in_sensor_units(self, values: np.ndarray) -> np.ndarray:
        return values
