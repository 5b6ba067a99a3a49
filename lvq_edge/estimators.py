"""The scikit-learn estimators: one base class, and a subclass for each preset."""

import dataclasses
import numbers
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lvq_edge.calibrate.holdout import cross_validated
from lvq_edge.calibrate.model import with_learned_rules
from lvq_edge.calibrate.scores import Holdout
from lvq_edge.data.dataset import Dataset
from lvq_edge.data.rows import SAMPLE, distinct_rows, standard_frame
from lvq_edge.errors import LvqError, require
from lvq_edge.fixed.forms.linear import MAX_BITS, NARROW_BITS
from lvq_edge.model import Model
from lvq_edge.quantize.record import recorded
from lvq_edge.quantize.selection import quantize
from lvq_edge.saved.columns import describe
from lvq_edge.saved.model import SavedModel, shortlist_and_bits
from lvq_edge.training.choices import NON_NEGATIVE, check_domain, resolve
from lvq_edge.training.forms import Combined, Local, Normalised, Tangent
from lvq_edge.training.presets import settle
from lvq_edge.training.recipe import KOHONEN, Recipe
from lvq_edge.training.trainer import train

FLOATS = [np.float64, np.float32]
# The prototypes of these presets stay near their rows, so a class of almost no weight still wins
# some rows. One of scikit-learn's checks expects otherwise, unless they are tagged `poor_score`.
STAY_NEAR_ROWS = (*KOHONEN, "snpc", "celvq", "relational")
FIELDS = {  # of the recipe, where a parameter has another name
    "prototypes_per_class": "per_class",
    "prototypes": "total",
    "class_weight": "class_weights",
    "learning_rate": "rate",
    "random_state": "seed",
}
MADE_FROM_ROWS = [  # the methods that need the training rows, with their arguments
    *((name, ()) for name in ("_prototypes", "_relevances", "_term_weights")),
    *(("_quantized", (bits,)) for bits in (None, NARROW_BITS, MAX_BITS)),
]


def plain(value: Any) -> Any:
    """A parameter grid hands out NumPy's numbers, which the model file cannot hold."""
    return value.item() if isinstance(value, np.generic) else value


class PrototypeClassifier(ClassifierMixin, BaseEstimator):
    """Nearest-prototype classifier. It scales its inputs itself.

    A parameter that is None takes the preset's value. docs/python.md describes them all.

    Attributes:
        prototypes_: prototypes x features, in the units of X.
        prototype_labels_: the class of each prototype.
        learning_curve_: for each epoch, the mean cost, the share of errors and the rows drawn.
        omega_: the map, over the units of X, after which rows and prototypes are compared;
            for a local metric, that of each prototype.
        lambda_: the relevance matrix over standardised features; its trace is 1.
        tangents_: prototypes x tangents x rank, orthonormal after `omega_`.
        term_weights_: each distance's share in a combination.
    """

    preset: ClassVar[str]
    _made: dict[tuple[str, Any], Any]

    def __init__(
        self,
        prototypes_per_class: int = 3,
        *,
        prototypes: int | None = None,
        distance: str | None = None,
        metric: str | None = None,
        local: str | None = None,
        rank: int | None = None,
        tangents: int | None = None,
        support: int | None = None,
        cost: str | None = None,
        slope: float | None = None,
        generative: float | None = None,
        border: float | None = None,
        regularization: float | None = None,
        reject_cost: float | None = None,
        outlier_cost: float | None = None,
        optimize: str | None = None,
        positive: Any = None,
        class_weight: Any = None,
        error_costs: Any = None,
        grow: bool | None = None,
        start: str | None = None,
        cooperation: str | None = None,
        sampling: str | None = None,
        noise: float | None = None,
        learning_rate: float | None = None,
        steps: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.prototypes = prototypes
        self.distance = distance
        self.metric = metric
        self.local = local
        self.rank = rank
        self.tangents = tangents
        self.support = support
        self.cost = cost
        self.slope = slope
        self.generative = generative
        self.border = border
        self.regularization = regularization
        self.reject_cost = reject_cost
        self.outlier_cost = outlier_cost
        self.optimize = optimize
        self.positive = positive
        self.class_weight = class_weight
        self.error_costs = error_costs
        self.grow = grow
        self.start = start
        self.cooperation = cooperation
        self.sampling = sampling
        self.noise = noise
        self.learning_rate = learning_rate
        self.steps = steps
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.distance == "precomputed"
        tags.input_tags.positive_only = self.distance in NON_NEGATIVE
        tags.classifier_tags.poor_score = self.preset in STAY_NEAR_ROWS
        return tags

    def _recipe(self, dataset: Dataset) -> Recipe:
        given = {FIELDS.get(name, name): value for name, value in self.get_params().items()}
        if not isinstance(given["seed"], numbers.Integral):
            given["seed"] = check_random_state(given["seed"]).randint(2**31 - 1)
        given = {name: plain(value) for name, value in given.items() if value is not None}
        names = dict(zip(self.classes_.tolist(), dataset.classes, strict=True))

        def name_of(label: Any) -> str:
            return names.get(label, repr(label))

        if self.positive is not None:
            given["positive"] = name_of(self.positive)
        if isinstance(self.class_weight, dict):
            given["class_weights"] = {name_of(c): w for c, w in self.class_weight.items()}
        elif self.class_weight is not None:
            require(self.class_weight == "balanced", 'class_weight must be a dict or "balanced"')
            counts = np.bincount(self._rows.y, self._rows.weights, len(names))
            given["class_weights"] = tuple((1 / np.where(counts, counts, 1)).tolist())
        if isinstance(self.error_costs, dict):
            pairs = self.error_costs.items()
            given["error_costs"] = {(name_of(a), name_of(b)): cost for (a, b), cost in pairs}
        elif self.error_costs is not None:
            given["error_costs"] = tuple(
                map(tuple, check_array(self.error_costs, dtype=float).tolist())
            )
        return Recipe(**resolve(settle(self.preset, given), dataset))

    def _names(self) -> tuple[list[str], list[str]]:
        features = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        return [str(name) for name in features], [str(name) for name in self.classes_]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(y)
        weights = None
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, ensure_non_negative=True)
            require(weights.shape == y.shape, "sample_weight needs one number for each row")
            require(weights.any(), "every sample weight is zero")
        self.classes_, labels = np.unique(y, return_inverse=True)
        self._rows = distinct_rows(X, labels, weights, len(self.classes_))
        features, classes = self._names()
        dataset = dataclasses.replace(Dataset.of(X, labels, classes, weights), features=features)
        self._trained = train(self._rows, self._recipe(dataset))
        # Cross-validation needs the rows in their own order, which tells what is a near-copy.
        has_weight = np.flatnonzero(dataset.row_weights > 0)
        self._in_order = dataset.take(has_weight) if self.reject_cost else None
        self._refits: dict[tuple[int, int], list[Holdout]] = {}
        self.prototype_labels_ = self.classes_[self._trained.labels]
        self.learning_curve_ = self._trained.curve
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle is passed on, so it holds what is made from the training rows, and not them."""
        state = dict(super().__getstate__())
        state.pop("_in_order", None)
        state.pop("_refits", None)
        if state.pop("_rows", None) is not None:
            state["_made"] = {}
            for name, arguments in MADE_FROM_ROWS:
                try:
                    with warnings.catch_warnings(action="ignore"):
                        state["_made"][name, arguments] = getattr(self, name)(*arguments)
                except (LvqError, AttributeError) as error:
                    state["_made"][name, arguments] = type(error)(*error.args)
        return state

    def _from_rows(self, name: str, *arguments: Any) -> Any:
        check_is_fitted(self)
        if hasattr(self, "_rows"):
            return getattr(self, name)(*arguments)
        made = self._made.get((name, arguments))
        require(made is not None, "a pickled estimator quantises with bits=None, 8 or 16 only")
        if isinstance(made, Exception):
            raise made
        return made

    @property
    def prototypes_(self) -> np.ndarray:
        return self._from_rows("_prototypes")

    def _prototypes(self) -> np.ndarray:
        return self._trained.places(self._rows, standard_frame(self._rows.x).spread)

    @property
    def omega_(self) -> np.ndarray:
        check_is_fitted(self)
        form = self._trained.form
        if isinstance(form, Local):
            return np.array([part.matrix for part in form.parts])[form.map_indices]
        return form.matrix  # type: ignore[union-attr]  # an AttributeError where there is no map

    @property
    def tangents_(self) -> np.ndarray:
        check_is_fitted(self)
        form = self._trained.form
        inner = form.inner if isinstance(form, Normalised) else form
        if not isinstance(inner, Tangent):
            raise AttributeError("this model has no tangents")
        return inner.bases

    @property
    def term_weights_(self) -> np.ndarray:
        return self._from_rows("_term_weights")

    def _term_weights(self) -> np.ndarray:
        form, x = self._trained.form, self._rows.x[:SAMPLE]
        if not isinstance(form, Combined):
            raise AttributeError("this model's distance is no combination")
        sizes = np.array([t.weight * t.form.distances(x[:, t.columns]).mean() for t in form.terms])
        return sizes / sizes.sum()

    @property
    def lambda_(self) -> np.ndarray:
        return self._from_rows("_relevances")

    def _relevances(self) -> np.ndarray:
        return self._trained.form.relevance_matrix(standard_frame(self._rows.x).spread)

    def _checked(self, X: Any) -> np.ndarray:
        rows = self._as_array(X)
        if self.distance is not None:
            check_domain(self._trained.recipe, rows, self._names()[0])
        return rows

    def _as_array(self, X: Any) -> np.ndarray:
        # scikit-learn's own checks take longer than predicting a few thousand rows.
        is_plain = type(X) is np.ndarray and X.dtype in FLOATS and X.size > 0
        if is_plain and hasattr(self, "_trained") and not hasattr(self, "feature_names_in_"):
            fits = X.shape[1:] == (self.n_features_in_,)
            if fits and np.isfinite(X).all():
                return X
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False)

    def predict(self, X: Any) -> np.ndarray:
        rows = self._checked(X)
        return self.prototype_labels_.take(self._trained.form.nearest(rows))

    def decision_function(self, X: Any) -> np.ndarray:
        """Minus mu for each class, from -1 to 1; with two classes, that of the second alone."""
        rows = self._checked(X)
        own = np.minimum(self._trained.class_distances(rows, len(self.classes_)), 1e300)
        first, second = np.hsplit(np.partition(own, 1, axis=1)[:, :2], 2)
        rival = np.where(own == first, second, first)
        scores = (rival - own) / np.maximum(rival + own, 1e-300)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def quantize(self, bits: int | None = None) -> Model:
        """The integer model, which predicts, saves and exports. It has 8 bits unless they lose."""
        return self._from_rows("_quantized", bits and min(bits, MAX_BITS))

    def _quantized(self, bits: int | None) -> Model:
        columns = describe(self._rows.x)
        fixed = quantize(self._trained, self._rows, columns, *self._names(), bits)
        kept = self._rows._replace(x=self._rows.x[:, self._trained.form.kept])
        model = recorded(fixed, self._trained, self._rows, columns)
        return Model.of(with_learned_rules(model, kept, self._cross_validated(model)))

    def _cross_validated(self, model: SavedModel) -> list[Holdout]:
        """The folds for a reject cost. Models whose tables have one width share them."""
        if self._in_order is None:
            return []
        width = shortlist_and_bits(model.fixed.form)
        if width not in self._refits:
            self._refits[width] = cross_validated(model, self._in_order)
        return self._refits[width]


class LVQ1(PrototypeClassifier):
    """Kohonen's first rule: only the nearest prototype moves."""

    preset = "lvq1"


class OLVQ1(PrototypeClassifier):
    """LVQ1 with a learning rate for each prototype."""

    preset = "olvq1"


class LVQ21(PrototypeClassifier):
    """LVQ2.1: the two nearest prototypes move, for rows near the border between them."""

    preset = "lvq21"


class LVQ3(PrototypeClassifier):
    """LVQ2.1 with an attraction that keeps prototypes inside their class."""

    preset = "lvq3"


class GLVQ(PrototypeClassifier):
    """Generalised LVQ: squared Euclidean distance between standardised features."""

    preset = "glvq"


class GRLVQ(PrototypeClassifier):
    """Relevance LVQ: learns a weight for each feature."""

    preset = "grlvq"


class GMLVQ(PrototypeClassifier):
    """Matrix LVQ: learns a linear map, of limited `rank` if asked."""

    preset = "gmlvq"


class LGRLVQ(PrototypeClassifier):
    """Local GRLVQ: weights for each class, or with `local="prototype"` for each prototype."""

    preset = "lgrlvq"


class LGMLVQ(PrototypeClassifier):
    """Local GMLVQ: a map for each class, or with `local="prototype"` for each prototype."""

    preset = "lgmlvq"


class GTLVQ(PrototypeClassifier):
    """Tangent LVQ: each prototype learns `tangents` directions along which rows may vary."""

    preset = "gtlvq"


class RSLVQ(PrototypeClassifier):
    """Robust soft LVQ: the likelihood ratio of a mixture of Gaussians."""

    preset = "rslvq"


class SNPC(PrototypeClassifier):
    """Soft nearest prototype classifier: the expected error of a mixture of Gaussians."""

    preset = "snpc"


class CELVQ(PrototypeClassifier):
    """Cross-entropy LVQ: a softmax over the nearest prototype of each class."""

    preset = "celvq"


class SNG(PrototypeClassifier):
    """Supervised neural gas: GLVQ whose prototypes first learn together."""

    preset = "sng"


class SRNG(PrototypeClassifier):
    """Supervised relevance neural gas: GRLVQ whose prototypes first learn together."""

    preset = "srng"


class MedianLVQ(PrototypeClassifier):
    """Prototypes are training rows. Takes features or `distance="precomputed"`."""

    preset = "median"


class RelationalLVQ(PrototypeClassifier):
    """Prototypes are mixtures of rows. Takes features or `distance="precomputed"`."""

    preset = "relational"
