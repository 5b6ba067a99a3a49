"""With few rows for each feature, a learned metric overfits and folds cannot rank candidates."""

import math

from lvq_edge.data.dataset import Dataset
from lvq_edge.data.splitting import Split
from lvq_edge.search.candidates import Material
from lvq_edge.search.pool import METRICS, Request, shapes
from lvq_edge.search.trials import Trials

ROWS_A_FEATURE, FEW_ROWS = 3, 120
PLAIN = {"metric": "none", "per_class": 1, "cost": "relative", "slope": 15.0, "noise": 0.0}
PROBE_NOISE = 0.05  # more would drown the fine differences that only a learned metric can see
LEAVES_THE_MODEL_OPEN = {"seed", "optimize", "positive", "reject_cost", "outlier_cost"}
DOUBT = 1.5  # standard errors
NOTE = (
    "With so few rows for each feature, the model is plain GLVQ with one prototype a class:"
    " no learned metric did clearly better."
)


def plain_request(
    request: Request, material: Material, dataset: Dataset, folds: Split
) -> Request | None:
    """Plain GLVQ, if the rows are few and no learned metric clearly beats it."""
    rows = len(material.rows.y)
    is_few = rows < min(ROWS_A_FEATURE * len(material.features), FEW_ROWS)
    if not is_few or request.settled.keys() - LEAVES_THE_MODEL_OPEN:
        return None
    plain = Request(PLAIN | request.settled, request.budget)
    if not (candidates := shapes(plain, material)):
        return None
    probes = Trials(dataset, folds, prefer_small=True)
    if not probes.tasks:
        return plain
    for metric in (metric for metric in METRICS if "local" not in metric):
        for per_class in (1, 2):
            settled = metric | {"per_class": per_class, "noise": PROBE_NOISE} | request.settled
            candidates += shapes(Request(settled, request.budget), material)
    probes.run(candidates)
    errors = [rows * (1 - probes.score(index)) for index in range(len(candidates))]
    return plain if min(errors) >= errors[0] - DOUBT * math.sqrt(errors[0]) else None
