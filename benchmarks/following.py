"""What `query` saves in labels, and what `adapt` wins back. Prints the tables of the docs.

    python benchmarks/following.py [TABLES [RECORDINGS]]

Without folders it measures `query` on WDBC, which comes with scikit-learn. TABLES holds
NAME_train.csv and NAME_test.csv.
RECORDINGS holds train/CLASS/*.csv and test/CLASS/*.csv, of three-axis sensors.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from click.testing import CliRunner
from scipy.spatial.transform import Rotation
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from lvq_edge import GLVQ, Model, learn_actively, load
from lvq_edge.adapt.examples import features_of, gather
from lvq_edge.adapt.model import accuracy, adapt
from lvq_edge.cli.main import main as command
from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions

SPLITS, SHARE, FIRST, ROUND = 20, 0.15, 10, 8
DRIFTS, EACH = 5, 10
Drift = Callable[[np.ndarray, np.random.Generator], Callable[[np.ndarray], np.ndarray]]
Labelled = tuple[np.ndarray, np.ndarray]


def trained(*words: object) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.lvq")
        result = CliRunner().invoke(command, list(map(str, ["train", *words, "-o", path])))
        assert result.exit_code == 0, result.output
        return load(path)


def by_default(values: np.ndarray, labels: np.ndarray) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        path, names = Path(folder, "rows.csv"), [f"f{j}" for j in range(values.shape[1])]
        pl.DataFrame(values, names).with_columns(label=labels).write_csv(path)
        return trained(path)


def in_python(pool: np.ndarray, truth: np.ndarray, drawn: np.ndarray, seed: int) -> list[Any]:
    """Models of all rows, of as many as `drawn` picked by margin, and of those drawn."""
    learned = learn_actively(GLVQ(1), pool, truth.take, len(drawn), random_state=seed)
    return [GLVQ(1).fit(pool, truth), learned.estimator, GLVQ(1).fit(pool[drawn], truth[drawn])]


def by_command(pool: np.ndarray, truth: np.ndarray, drawn: np.ndarray, seed: int) -> list[Any]:
    rows = drawn[: max(FIRST, np.argmax(truth[drawn] != truth[drawn[0]]) + 1)]
    while len(rows) < len(drawn):
        rest = np.setdiff1d(np.arange(len(pool)), rows)
        model, count = by_default(pool[rows], truth[rows]), min(ROUND, len(drawn) - len(rows))
        rows = np.append(rows, rest[model.query(pool[rest], count)])
    return [by_default(pool[at], truth[at]) for at in (slice(None), rows, drawn)]


def querying() -> None:
    print("| Loop | All labels | 15% by margin | 15% at random |\n|---|---|---|---|")
    values, labels = load_breast_cancer(return_X_y=True)
    for name, models in (("`learn_actively`", in_python), ("`train` and `query`", by_command)):
        scores = []
        for seed in range(SPLITS):
            pool, test, truth, wanted = train_test_split(
                values, labels, test_size=0.5, stratify=labels, random_state=seed
            )
            drawn = np.random.default_rng(seed).permutation(len(pool))[: int(SHARE * len(pool))]
            answers = [model.predict(test) for model in models(pool, truth, drawn, seed)]
            scores.append(np.mean(np.array(answers, int) == wanted, axis=1))
        cells = (f"{100 * score:.2f} |" for score in np.mean(scores, axis=0))
        print(f"| {name} |", *cells, flush=True)


def unchanged(raw: np.ndarray, rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    return lambda values: values


def gain_and_offset(
    raw: np.ndarray, rng: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    deviations = raw.reshape(-1, raw.shape[-1]).std(axis=0)
    gain, offset = rng.uniform(0.7, 1.4, len(deviations)), rng.normal(0, 0.7 * deviations)
    return lambda values: values * gain + offset


def rotated(degrees: float) -> Drift:
    def drift(raw: np.ndarray, rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
        axis = rng.normal(size=3)
        rotation = Rotation.from_rotvec(axis / np.linalg.norm(axis) * degrees, degrees=True)
        matrix = np.kron(np.eye(raw.shape[-1] // 3), rotation.as_matrix())
        return lambda values: values @ matrix.T

    return drift


def trial(model: Model, test: Labelled, drift: Drift, method: str, seed: int) -> list[float]:
    """Accuracy before the drift, after it, and adapted; on the rows that `adapt` was not given."""
    (raw, labels), rng = test, np.random.default_rng(seed)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    few = np.sort(np.concatenate([rng.permutation(own)[:EACH] for own in members]))
    changed, rest = drift(raw, rng)(raw), np.setdiff1d(np.arange(len(labels)), few)
    adapted = adapt(model, changed[few], labels[few], method).model
    cases = (model.fixed, raw), (model.fixed, changed), (adapted.fixed, changed)
    return [100 * accuracy(fixed, features_of(fixed, x[rest]), labels[rest]) for fixed, x in cases]


def adapting(name: str, folders: list[Path], drifts: dict[str, Drift], *flags: str) -> None:
    model = trained(folders[0], *flags)
    data = read_dataset([str(folders[1])], ReadOptions(), 2)  # keeps the runs of consecutive rows
    labels = np.array([model.classes.index(each) for each in data.classes])[data.labels]
    test = gather(model.fixed, [(data.values, labels, data.runs)])

    def mean(drift: Drift, method: str = "auto") -> np.ndarray:
        return np.mean([trial(model, test, drift, method, seed) for seed in range(DRIFTS)], axis=0)

    clean, _, needless = mean(unchanged)
    for title, drift in drifts.items():
        before, drifted, adapted = mean(drift)
        won = (adapted - drifted) / (before - drifted)
        print(
            f"| {name} | {title} | {before:.1f} | {drifted:.1f} | {adapted:.1f} | {won:.0%} |"
            f" {mean(drift, 'tangent')[2]:.1f} | {needless - clean:+.1f} |",
            flush=True,
        )


def main(tables: str = "", recordings: str = "") -> None:
    if not (tables or recordings):
        return querying()
    print("| Data | Change | Before | Changed | Adapted | Won back | Tangent | No change |")
    print("|---" * 8 + "|")
    size = "--model", "gmlvq", "--prototypes", "4", "--rank", "8"
    drifts: dict[str, Drift] = {"gain, offset": gain_and_offset}
    for train in sorted(Path(tables).glob("*_train.csv")) if tables else []:
        name = train.name.removesuffix("_train.csv")
        adapting(name, [train, train.with_name(f"{name}_test.csv")], drifts, *size)
    if recordings:
        drifts |= {f"rotated {degrees}°": rotated(degrees) for degrees in (45, 90)}
        folders = [Path(recordings, part) for part in ("train", "test")]
        adapting(f"{Path(recordings).name} recordings", folders, drifts, *size, "--window", "128")


if __name__ == "__main__":
    main(*sys.argv[1:])
