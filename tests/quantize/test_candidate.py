import pytest
from msgspec.structs import replace
from tables import blobs

from lvq_edge.data.rows import distinct_rows
from lvq_edge.quantize import candidate
from lvq_edge.saved.columns import describe
from lvq_edge.training.recipe import Recipe

TRIAL_STEPS = 50


@pytest.mark.parametrize("long_fit_is_spoilt", [False, True])
def test_the_final_fit_is_the_one_whose_integer_model_is_better(monkeypatch, long_fit_is_spoilt):
    values, labels = blobs(300, 4, 3)
    rows = distinct_rows(values, labels, labels * 0 + 1.0, 3)
    examples = candidate.TrainingSet(rows, describe(rows.x), list("abcd"), list("xyz"))
    build = candidate.build

    def spoiling(tried, examples):
        trained, fixed = build(tried, examples)
        if (tried.recipe.steps > TRIAL_STEPS) == long_fit_is_spoilt:
            fixed = replace(fixed, labels=(fixed.labels + 1) % 3)
        return trained, fixed

    monkeypatch.setattr(candidate, "build", spoiling)
    winner = candidate.Candidate(Recipe(per_class=1, steps=TRIAL_STEPS), 3)
    trained, _ = candidate.final_fit(winner, examples)
    assert (trained.recipe.steps == TRIAL_STEPS) == long_fit_is_spoilt
