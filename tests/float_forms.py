"""Float forms of every kind, fitted roughly with NumPy alone, and their integer models."""

import numpy as np
from numpy.random import default_rng

from lvq_edge.fixed.model import FixedModel
from lvq_edge.quantize.forms import QUANTIZERS
from lvq_edge.saved.columns import describe
from lvq_edge.training import forms


def bumps(rows=300, features=9, classes=3, seed=0):
    """Positive curves, with one bump whose place tells the class."""
    rng, labels = default_rng(seed), np.arange(rows) % classes
    places = (labels + rng.normal(0.5, 0.25, rows)) / classes
    curves = np.exp(-(((np.linspace(0, 1, features) - places[:, None]) / 0.3) ** 2))
    return (20 + 100 * curves + rng.uniform(-15, 15, curves.shape)).astype(np.float32), labels


class Maker:
    """Each method is a form with `per_class` prototypes a class, at means of rows."""

    def __init__(self, x, y, per_class=2, rank=3):
        self.x, self.y = x.astype(float), y
        self.per_class, self.rank = per_class, min(rank, x.shape[1])
        self.labels = np.repeat(np.unique(y), per_class)
        self.centre, self.zeros = self.x.mean(axis=0), np.zeros(x.shape[1])
        self.gains = 1 / np.where(self.x.std(axis=0) > 0, self.x.std(axis=0), 1)
        self.cells = [cell for label in np.unique(y) for cell in self._cells(y == label)]
        self.means = self._means(self.x)

    def _cells(self, is_own):
        members = np.flatnonzero(is_own)
        along = self._axes(members)[0] @ (self.x[members] * self.gains).T
        return np.array_split(members[np.argsort(along)], self.per_class)

    def _axes(self, members):
        return np.linalg.eigh(np.atleast_2d(np.cov((self.x[members] * self.gains).T)))[1].T[::-1]

    def _means(self, rows):
        return np.array([rows[cell].mean(axis=0) for cell in self.cells])

    def _mapped(self, kind, omega, *more):
        return kind(self.centre, omega, (self.means - self.centre) @ square(omega).T, *more)

    def _dense(self):
        return self._axes(slice(None))[: self.rank] * self.gains

    def _local(self, counts, make):
        omegas = np.array([make(seed) for seed in range(len(counts))])
        owned = zip(omegas.repeat(counts, axis=0), self.means - self.centre, strict=True)
        points = np.array([square(omega) @ mean for omega, mean in owned])
        return forms.Local(self.centre, omegas, points, counts)

    def _skewed(self, seed):
        return self._dense() + default_rng(seed).normal(0, 0.1, self._dense().shape) * self.gains

    def _uneven(self, seed=0):
        return self.gains * default_rng(seed).uniform(0.5, 1, len(self.gains))

    def class_maps(self):
        return self._local(np.bincount(self.labels), self._skewed)

    def prototype_maps(self):
        return self._local(np.ones_like(self.labels), self._skewed)

    def class_relevances(self):
        return self._local(np.bincount(self.labels), self._uneven)

    def prototype_relevances(self):
        return self._local(np.ones_like(self.labels), self._uneven)

    def lp(self, power=1.5):
        return self._mapped(forms.Elementwise, self._uneven(), power)

    def l1(self):
        return self.lp(1)

    def l4_of_a_matrix(self):
        return self._mapped(forms.Elementwise, self._dense(), 4)

    def tangent(self):
        count = max(self.rank - 1, 1)
        bases = np.array([self._axes(cell)[:count] for cell in self.cells])
        return self._mapped(forms.Tangent, self.gains, bases)

    def kl(self):
        weights = default_rng(0).uniform(0.5, 1, len(self.gains))
        return forms.Divergence(self.zeros, weights, np.maximum(self.means, 1e-9) * weights)

    def _normalising(self, normalise, link="none"):
        form = forms.Normalised(forms.Mapped(self.zeros, self.zeros + 1, self.means), normalise)
        points = form.normalised(self._means(form.normalised(self.x)))
        return forms.Normalised(forms.Mapped(self.zeros, self.zeros + 1, points), normalise, link)

    def pearson(self):
        return self._normalising("mean and length")

    def cauchy_schwarz(self):
        return self._normalising("length", "cauchy-schwarz")

    def rbf(self):
        return forms.Normalised(self._mapped(forms.Mapped, self._dense()), link="rbf", width=1.5)

    def sobolev(self):
        steps = np.diff(np.eye(len(self.gains)), axis=0)
        metric = 0.2 * np.eye(len(self.gains)) + steps.T @ steps
        return self._mapped(forms.Mapped, np.linalg.cholesky(metric).T * self.gains.mean())

    def combined(self, *names):
        """The first term sees the whole row; the others see every second or third column."""
        terms = []
        for step, name in enumerate(names or ("pearson", "l1", "rbf"), 1):
            columns = np.arange(len(self.gains))[:: min(step, 3)]
            form = getattr(Maker(self.x[:, columns], self.y, self.per_class, self.rank), name)()
            usual = form.distances(self.x[:, columns]).mean()
            terms.append(forms.Term(form, columns, 1 / max(usual, 1e-9)))
        return forms.Combined(len(self.gains), terms)

    def relational(self):
        """Over `dissimilarities`."""
        columns = np.array([np.resize(cell, self.rank) for cell in self.cells])
        weights = default_rng(0).dirichlet(np.full(self.rank, 5), len(columns))
        within = [
            w @ self.dissimilarities(self.x[c])[:, c] @ w
            for c, w in zip(columns, weights, strict=True)
        ]
        return forms.Relational(len(self.x), columns, weights, np.array(within) / 2)

    def dissimilarities(self, rows):
        return forms.Mapped(self.zeros, self.gains, self.x * self.gains).distances(rows)

    def inputs(self, name, rows):
        return (self.dissimilarities(rows) if name == "relational" else rows).astype(np.float32)

    def fixed(self, name, bits=8, *arguments):
        """The form at its coarsest step size, and the rows that the integer model takes."""
        form = getattr(self, name)(*arguments)
        raw = self.inputs(name, self.x)[:, form.kept]
        options = QUANTIZERS[type(form)](form.narrowed(), raw, describe(raw), bits)
        features, classes = [f"f{j}" for j in form.kept], [f"c{c}" for c in np.unique(self.y)]
        return FixedModel(features, classes, *next(options), self.labels), raw


def square(omega):
    return np.diag(omega) if omega.ndim == 1 else omega


NAMES = [
    "class_maps",
    "prototype_maps",
    "class_relevances",
    "prototype_relevances",
    "l1",
    "lp",
    "l4_of_a_matrix",
    "tangent",
    "kl",
    "pearson",
    "cauchy_schwarz",
    "rbf",
    "sobolev",
    "combined",
    "relational",
]
