"""One small model for each shape of exported C. Every check that is about all forms reads this.

A new integer form, or an option that changes the C, adds a line here.
"""

from float_forms import Maker, bumps
from models import behind_windows, corrected, random_model, with_rules

MAKER = Maker(*bumps(60, 5))
EVERY_TERM = "sobolev", "pearson", "kl", "tangent", "lp", "cauchy_schwarz", "l1", "rbf"

FORMS = {
    "matrix": random_model(7, 5, 11, 3),
    "norms": random_model(8, 4, 12, 4, layout="dsp"),
    "shortlist": random_model(6, 4, 20, 5, shortlist=7, layout="thumb"),
    "diagonal": random_model(5, None, 6, 2),
    "wide": random_model(6, 3, 9, ["10", "-1", "Überholen", 'a"b*/??/'], bits=12),
    "stream": behind_windows(random_model(11, 3, 5, 3), 12, 5),
    "corrected": corrected(behind_windows(random_model(3, 2, 4, 2), 8, 8), 2),
    "rules": with_rules(random_model(6, 3, 12, 4), "margins", "outliers", "conformal"),
    "gamma": with_rules(random_model(5, 4, 16, 2, shortlist=5), "strict"),
    "local": MAKER.fixed("class_maps")[0],
    "shaped": MAKER.fixed("cauchy_schwarz")[0],
    "summed": Maker(*bumps(60, 17, 2), 1, 2).fixed("combined", 8, *EVERY_TERM)[0],
    "relational": MAKER.fixed("relational")[0],
}
