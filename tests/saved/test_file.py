import gzip
import json
import os
import random
import threading
from pathlib import Path

import pytest
from tables import blobs

from lvq_edge import GMLVQ, LvqError, load
from lvq_edge.saved import file as model_file


@pytest.fixture(scope="module")
def model():
    return GMLVQ(2, rank=2).fit(*blobs()).quantize()


def test_saving_what_was_loaded_gives_the_same_bytes(model, tmp_path):
    model.save(tmp_path / "a.lvq")
    load(tmp_path / "a.lvq").save(tmp_path / "b.lvq")
    assert (tmp_path / "a.lvq").read_bytes() == (tmp_path / "b.lvq").read_bytes()
    assert json.loads((tmp_path / "a.lvq").read_text())["version"] == model_file.VERSION


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace('"version":', '"version":9', 1), "newer"),
        (lambda text: text.replace('"prototypes":[[', '"prototypes":[[9999'), "damaged"),
        (lambda text: text.replace('"biases":[', '"biases":[1,'), "wrong shape"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(model, tmp_path, damage, message):
    path = tmp_path / "model.lvq"
    model.save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(LvqError, match=message):
        load(path)


def test_saving_never_destroys_another_kind_of_file(model, tmp_path):
    (tmp_path / "data.csv").write_text("a,label\n")
    with pytest.raises(LvqError, match="left alone"):
        model.save(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "a,label\n"


CSV = "a,label\n1,x\n2,y\n"


@pytest.mark.parametrize(
    "content",
    [CSV.encode(), CSV.encode("utf-16"), gzip.compress(CSV.encode()), b"PAR1\x15\0"],
    ids=["text", "UTF-16", "gzip", "Parquet"],
)
@pytest.mark.parametrize("make", [os.symlink, os.link, os.rename])
def test_data_under_a_model_file_name_is_left_alone(model, tmp_path, make, content):
    (tmp_path / "data").write_bytes(content)
    make(tmp_path / "data", tmp_path / "link.lvq")
    with pytest.raises(LvqError, match="left alone"):
        model.save(tmp_path / "link.lvq")
    assert (tmp_path / "link.lvq").read_bytes() == content


@pytest.mark.parametrize(
    "command",
    ["train data.csv", "adapt data.csv", "export", "report", "report data.csv"],
)
def test_no_command_writes_through_a_link_to_its_data(model, cli, command):
    model.save()
    Path("data.csv").write_text(CSV)
    Path("link.lvq").symlink_to("data.csv")
    assert "left alone" in cli(*command.split(), "-o", "link.lvq", fails=True).stderr
    assert Path("data.csv").read_text() == CSV


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:7],
        lambda content: bytes(512) + content[512:],
        lambda content: random.Random(0).randbytes(4000),
        lambda content: json.dumps(json.loads(content), indent=1, sort_keys=True).encode(),
    ],
    ids=["emptied", "cut", "zeroed", "noise", "reformatted"],
)
def test_a_damaged_model_is_replaced(model, tmp_path, damage):
    path = tmp_path / "model.lvq"
    model.save(path)
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    model.save(path)
    assert path.read_bytes() == whole


def test_an_earlier_version_is_saved_as_the_current_one(tmp_path):
    load(Path(__file__).parents[1] / "fixtures/v1/dsp.lvq").save(tmp_path / "model.lvq")
    assert json.loads((tmp_path / "model.lvq").read_text())["version"] == model_file.VERSION


def test_a_huge_file_and_an_endless_device_are_refused(tmp_path):
    (tmp_path / "huge.lvq").write_bytes(model_file.OPENING)
    os.truncate(tmp_path / "huge.lvq", model_file.MAX_BYTES + 1)
    with pytest.raises(LvqError, match="over the limit of 2 GiB"):
        load(tmp_path / "huge.lvq")
    with pytest.raises(LvqError, match="not a model file"):
        load("/dev/zero")


def test_a_pipe_is_read_up_to_the_limit(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model.lvq")
    os.mkfifo(pipe := tmp_path / "pipe")
    content = (tmp_path / "model.lvq").read_bytes() + b" " * model_file.CHUNK
    monkeypatch.setattr(model_file, "MAX_BYTES", len(content))
    threading.Thread(target=pipe.write_bytes, args=[content]).start()
    assert load(pipe).classes == model.classes
    threading.Thread(target=pipe.write_bytes, args=[content + b" "]).start()
    with pytest.raises(LvqError, match="over the limit"):
        load(pipe)


def test_a_model_that_could_not_be_loaded_is_not_saved(model, tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 100)
    with pytest.raises(LvqError, match="over the limit"):
        model.save(tmp_path / "model.lvq")
    assert not list(tmp_path.iterdir())
