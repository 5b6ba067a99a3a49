"""GMLVQ's fit and batch prediction beside a lean PyTorch GMLVQ, on one thread, in one run.

    python benchmarks/training.py FOLDER [NAME...]

FOLDER holds NAME_train.csv and NAME_test.csv, with the label in the last column.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from lvq_edge import GMLVQ
from lvq_edge.data.loading import read_dataset
from lvq_edge.data.options import ReadOptions

PER_CLASS = 3
SEEDS = range(3)


class TorchGMLVQ:
    """Sigmoid of slope 10 under 100 full-batch L-BFGS iterations, in float32."""

    def __init__(self, random_state: int) -> None:
        self.seed = random_state

    def fit(self, values: np.ndarray, labels: np.ndarray) -> "TorchGMLVQ":
        torch.manual_seed(self.seed)
        x, y = torch.from_numpy(values), torch.from_numpy(labels)
        self.mean, self.deviation = x.mean(0), x.std(0).clamp(min=1e-9)
        x = (x - self.mean) / self.deviation
        self.prototype_labels = y.unique().repeat_interleave(PER_CLASS)
        means = torch.stack([x[y == label].mean(0) for label in self.prototype_labels])
        self.prototypes = (means + 0.1 * torch.randn_like(means)).requires_grad_()
        self.omega = torch.eye(x.shape[1]).requires_grad_()
        own = y[:, None] == self.prototype_labels
        optimizer = torch.optim.LBFGS(
            [self.prototypes, self.omega],
            max_iter=100,
            history_size=10,
            line_search_fn="strong_wolfe",
        )

        def cost() -> torch.Tensor:
            optimizer.zero_grad()
            distances = self.distances(x)
            right = distances.masked_fill(~own, torch.inf).min(1).values ** 2
            wrong = distances.masked_fill(own, torch.inf).min(1).values ** 2
            loss = torch.sigmoid(10 * (right - wrong) / (right + wrong)).mean()
            loss.backward()
            return loss

        optimizer.step(cost)
        return self

    def distances(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cdist(x @ self.omega, self.prototypes @ self.omega)

    @torch.no_grad()
    def predict(self, values: np.ndarray) -> np.ndarray:
        x = (torch.from_numpy(values) - self.mean) / self.deviation
        return self.prototype_labels[self.distances(x).argmin(1)].numpy()


def cpu_seconds(job: Callable[..., Any], *arguments: Any) -> float:
    started = time.process_time()
    job(*arguments)
    return time.process_time() - started


def benchmark(kind: Any, folder: Path, name: str) -> np.ndarray:
    """Accuracy, seconds to fit and rows predicted a second, each as the mean over the seeds."""
    train, test = (
        read_dataset((str(folder / f"{name}_{part}.csv"),), ReadOptions())
        for part in ("train", "test")
    )
    kind(random_state=0).fit(train.values, train.labels).predict(test.values)
    results = []
    for seed in SEEDS:
        clf = kind(random_state=seed)
        fit = cpu_seconds(clf.fit, train.values, train.labels)
        predict = min(cpu_seconds(clf.predict, test.values) for _ in range(20))
        hits = (
            np.array(train.classes)[clf.predict(test.values)] == np.array(test.classes)[test.labels]
        )
        results.append((100 * hits.mean(), fit, len(hits) / predict))
    return np.mean(results, axis=0)


def main(folder: Path, names: list[str]) -> None:
    torch.set_num_threads(1)
    print(f"{'':12}{'accuracy %':>16}{'fit, s':>24}{'predict, M rows/s':>24}   (ours, PyTorch)")
    ratios = []
    for name in names or sorted(
        p.name.removesuffix("_train.csv") for p in folder.glob("*_train.csv")
    ):
        with threadpool_limits(1):
            ours, peer = (benchmark(kind, folder, name) for kind in (GMLVQ, TorchGMLVQ))
        ratios.append((peer[1] / ours[1], ours[2] / peer[2]))
        print(
            f"{name:12}{ours[0]:8.2f}{peer[0]:8.2f}{ours[1]:9.3f}{peer[1]:8.3f}{ratios[-1][0]:6.1f}x"
            f"{ours[2] / 1e6:9.1f}{peer[2] / 1e6:8.1f}{ratios[-1][1]:6.1f}x"
        )
    fit, predict = np.exp(np.log(ratios).mean(axis=0))
    print(f"geometric mean: fit {fit:.1f}x, predict {predict:.1f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
