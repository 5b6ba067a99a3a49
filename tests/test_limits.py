"""Past each limit of docs/limits.md, a process with little memory and time refuses in one line."""

import numpy as np
import pytest
from processes import finished

from lvq_edge import GMLVQ, LvqError, MedianLVQ, load
from lvq_edge.data.dataset import Dataset
from lvq_edge.quantize.candidate import Candidate, TrainingSet
from lvq_edge.saved import file as model_file
from lvq_edge.search.space import LONGEST_FIT, shortened, work
from lvq_edge.training.recipe import Recipe

# RLIMIT_DATA leaves out address space that is only reserved.
CAPS = """
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
"""
FEW_THREADS = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}


def write(path, rows, features, classes):
    values = np.random.default_rng(0).integers(10, 99, (rows, features)).astype(str)
    lines = [",".join([*(f"f{at}" for at in range(features)), "label"])]
    lines += [f"{','.join(row)},c{at * classes // rows}" for at, row in enumerate(values.tolist())]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    ("shape", "flags", "limit"),
    [
        ((4, 10_001, 2), "", "limit is 10,000"),
        ((3003, 2, 1001), "", "1,000 different labels"),
        ((40, 2, 2), "--prototypes 15001", "limit of 30,000"),
        ((11_000, 4, 2), "--model median --prototypes 5001", "limit of 10,000"),
        ((2000, 4, 2), "--model relational --prototypes 900 --support 99999", "134,217,728"),
        ((8, 6000, 2), "--rank 5000", "limit of 25,000,000"),
        ((300, 1000, 100), "--model lgmlvq --rank 300", "limit of 25,000,000"),
        ((40, 129, 2), "--window 8", "limit of 128"),
        ((40, 2, 2), "--window 16385", "16,384"),
        ((40, 2, 2), "--window 8 --hop 16385", "16,384"),
    ],
)
def test_train_refuses_past_a_limit(tmp_path, shape, flags, limit):
    data, model = write(tmp_path / "data.csv", *shape), tmp_path / "model.lvq"
    arguments = "train", data, "-o", model, *flags.split()
    status, errors = finished(*arguments, before=CAPS, env=FEW_THREADS)
    assert status == 1
    assert errors[-1].startswith("Error: ")
    assert limit in errors[-1]
    assert not model.exists()


def test_estimators_refuse_too():
    x, y = np.random.default_rng(0).random((31_000, 900), np.float32), np.arange(31_000) % 2
    with pytest.raises(LvqError, match="limit of 30,000"):
        GMLVQ(prototypes=30_001).fit(x[:, :2], y)
    with pytest.raises(LvqError, match="limit of 25,000,000 numbers"):
        GMLVQ(prototypes=30_000).fit(x, y)


def test_a_median_model_of_many_rows_builds_no_square_matrix():
    """One of 200,000 rows by as many would take 160 GB."""
    y = np.arange(200_000) % 2
    x = np.random.default_rng(0).normal(5 * y[:, None], 1, (len(y), 2))
    assert MedianLVQ().fit(x, y).score(x, y) > 0.99


def dataset_of(counts, features=2):
    labels = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    values = np.random.default_rng(0).random((len(labels), features), np.float32)
    names = [list(map(str, range(size))) for size in (features, len(counts))]
    return Dataset(*names, values, labels, 0 * labels, labels, None, None, "label", [])


def test_only_rare_classes_of_long_logs_are_lifted():
    assert dataset_of([49_990, 10]).rare_class_factors().tolist() == [1, 1]
    assert dataset_of([498_740, 1000, 250, 10]).rare_class_factors() == pytest.approx([1, 1, 2, 10])
    rows = TrainingSet.of(dataset_of([99_990, 10])).rows
    assert np.bincount(rows.y, rows.weights)[1] == pytest.approx(20, rel=0.01)


def test_only_long_fits_are_shortened():
    examples = TrainingSet.of(dataset_of([5, 5], 100))
    usual, large = (Candidate(Recipe(rank=47, steps=5000), size) for size in (200, 2000))
    assert shortened(usual, examples) == usual
    assert work(large, examples) > 2 * LONGEST_FIT
    assert work(shortened(large, examples), examples) == pytest.approx(LONGEST_FIT, rel=0.01)


def test_a_wide_table_gets_a_low_rank_and_a_packed_file(cli, tmp_path):
    cli("train", write(tmp_path / "data.csv", 40, 700, 2), "--prototypes", 16)
    model = load()
    assert model.fixed.form.map.rank == 47
    assert model.record.places.size > model_file.MOST_PLAIN
    assert (tmp_path / "model.lvq").stat().st_size < 1_200_000


@pytest.mark.parametrize("number", [-128, 128, 1 << 40, 0.5, 0.1, 1e99])
def test_packing_loses_nothing(number):
    table = np.array([[number, 0, 1], [2, 3, 4]]).T
    packed = model_file.packed(table)
    fields = {name: getattr(packed, name) for name in packed.__struct_fields__}
    assert (model_file.unpacked(fields) == table).all()
