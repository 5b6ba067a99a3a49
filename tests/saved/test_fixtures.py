"""Files of every format version load whole and give the answers that they gave."""

import json
import typing
from pathlib import Path

import msgspec
import pytest
from fixtures.make import FOLDER, answers_of, save

from lvq_edge import Model, load
from lvq_edge.fixed.forms.euclidean import Layout
from lvq_edge.saved import file as model_file

FILES = sorted(FOLDER.parent.glob("v*/*.lvq"))


def structs_in(value):
    if isinstance(value, msgspec.Struct):
        yield value
        value = msgspec.structs.astuple(value)
    for part in value if isinstance(value, list | tuple) else ():
        yield from structs_in(part)


def kinds_in(annotation):
    """Every struct that can stand under this type."""
    parts = typing.get_args(annotation)
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        yield annotation
        parts = [field.type for field in msgspec.structs.fields(annotation)]
    for part in parts:
        yield from kinds_in(part)


def test_every_version_has_files():
    assert {path.parent.name for path in FILES} == {f"v{n + 1}" for n in range(model_file.VERSION)}
    for path in FILES:
        assert f"v{json.loads(path.read_bytes())['version']}" == path.parent.name


def test_todays_files_hold_every_struct_and_layout():
    structs = [struct for path in FOLDER.glob("*.lvq") for struct in structs_in(load(path))]
    assert set(kinds_in(Model)) == set(map(type, structs))
    layouts = {struct.layout for struct in structs if hasattr(struct, "layout")}
    assert layouts == set(typing.get_args(Layout))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_loads_whole_and_gives_its_answers(path, tmp_path):
    model, recorded = load(path), json.loads(path.with_suffix(".json").read_bytes())
    assert answers_of(model, recorded["inputs"]) == recorded["answers"]
    model.export(tmp_path / "model.h")
    if path.parent == FOLDER:
        save(model, tmp_path / path.name)
        assert json.loads(Path(tmp_path, path.name).read_bytes()) == json.loads(path.read_bytes())


def test_no_default_is_left_out_of_a_file_unless_it_is_none():
    """Or a later change of the default would change what an earlier file says."""
    for kind in kinds_in(Model):
        if kind.__struct_config__.omit_defaults:
            defaults = [field.default for field in msgspec.structs.fields(kind)]
            assert all(default in (None, msgspec.NODEFAULT) for default in defaults), kind
