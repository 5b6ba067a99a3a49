"""`export` refuses a model that is over its budget on the core where the budget binds."""

from pathlib import Path

import pytest
from msgspec.structs import replace
from whole_models import whole_model

from lvq_edge.export.budget import Limits, binding_limits, overrides_in
from lvq_edge.export.footprint import estimate

MODEL = whole_model()[0]
ON_M4, ON_M0 = (estimate(MODEL.fixed, f"cortex-{core}") for core in ("m4", "m0plus"))


def save(**budgets):
    replace(MODEL, record=replace(MODEL.record, **budgets)).save()


@pytest.mark.parametrize(
    ("trained", "named", "expected"),
    [
        ("cortex-m4", "cortex-m4", ("cortex-m4", 900, 500)),
        ("cortex-m4", "cortex-m", ("cortex-m4", 900, 500)),
        ("cortex-m4", "cortex-m0plus", ("cortex-m0plus", 900, 500)),
        ("cortex-m4", "riscv32", ("riscv32", 900, 500)),
        ("cortex-m4", "generic", ("generic", None, None)),
        ("cortex-m", "cortex-m", ("cortex-m", 900, 500)),
        ("generic", "generic", ("generic", 900, 500)),
        ("generic", "cortex-m", ("cortex-m", 900, 500)),
    ],
)
def test_where_a_budget_binds(trained, named, expected):
    record = replace(MODEL.record, target=trained, flash_budget=900, cycle_budget=500)
    assert binding_limits(record, named) == Limits(*expected)


@pytest.mark.parametrize("output", [(), ("--library", "lib")])
def test_a_slower_core_is_refused_before_anything_is_written(cli, output):
    save(cycle_budget=ON_M4.cycles)
    error = cli("export", "--target", "cortex-m0plus", *output, fails=True).stderr
    assert f"budget of --cycles {ON_M4.cycles} on cortex-m0plus" in error
    assert f"export --cycles {ON_M0.cycles}`" in error
    assert list(Path().iterdir()) == [Path("model.lvq")]
    cli("export", *output)


def test_a_new_budget_replaces_the_stored_one_and_is_recorded(cli):
    save(cycle_budget=ON_M4.cycles)
    cli("export", "--target", "cortex-m0plus", "--cycles", ON_M0.cycles)
    assert overrides_in(Path("model.h").read_text()) == (None, ON_M0.cycles)
    cli("export", "--library", "lib", "--flash", "4k", "--cycles", "9k")
    assert overrides_in(Path("lib/src/model.h").read_text()) == (4096, 9000)
    assert "--flash 10 " in cli("export", "--flash", 10, fails=True).stderr


def test_a_file_name_is_not_taken_for_a_new_budget(cli):
    MODEL.save("a --flash 5")
    cli("export", "-m", "a --flash 5")
    assert overrides_in(Path("model.h").read_text()) == (None, None)


def test_the_family_reports_its_other_core(cli):
    save(cycle_budget=ON_M4.cycles)
    lines = cli("export").output.splitlines()
    assert lines[1].endswith(f"{ON_M4.cycles} cycles (estimate) on cortex-m4")
    assert lines[2].endswith(f"{ON_M0.cycles} cycles (estimate) on cortex-m0plus")
    assert f"On cortex-m0plus that is over --cycles {ON_M4.cycles}," in lines[3]


@pytest.mark.parametrize(
    ("target", "claim"),
    [
        ("cortex-m4", "at most {} B flash, {} B RAM; {} cycles (estimate)"),
        ("riscv32", "at most {} B flash, {} B RAM; {} cycles (estimate)"),
        ("cortex-m55", "at most {} B flash; {} B RAM, {} cycles (estimates)"),
        ("generic", "{} B flash, {} B RAM, {} cycles (estimates)"),
    ],
)
def test_only_a_bound_is_called_one(cli, target, claim):
    save()
    line = f"Footprint   {claim.format(*estimate(MODEL.fixed, target))} on {target}"
    for command in ("info", "export"):
        assert line in cli(command, "--target", target).output.splitlines()
