"""A header whose macros, class names or list of inputs were edited does not verify."""

import re

import pytest
from exact import probe_of
from forms import FORMS
from models import with_rules
from msgspec.structs import replace

from lvq_edge.errors import LvqError
from lvq_edge.export.header import render_header
from lvq_edge.verify.driver import check_on
from lvq_edge.verify.host import Host
from lvq_edge.verify.stages import edge_rows

STREAM = FORMS["stream"]
MODEL = with_rules(replace(STREAM, windows=replace(STREAM.windows, sample_rate=50.0)), "conformal")
HEADER = render_header(MODEL, name="model_2")
PUBLIC = HEADER[: HEADER.index("The interface ends here")]
MACROS = sorted(set(re.findall(r"^#define (\w+) ", PUBLIC, re.MULTILINE)) - {"MODEL_2_API"})


def swapped(one, other):
    assert one in HEADER and other in HEADER
    return HEADER.replace(one, "\0", 1).replace(other, one, 1).replace("\0", other)


def test_the_macros_are_found():
    words = "OUTLIER", "N_CLASSES", "WINDOW", "HOP", "SAMPLE_RATE", "SET_LIMIT", "TOOL_VERSION"
    assert set(MACROS) > {f"MODEL_2_{word}" for word in words}


@pytest.mark.parametrize("macro", MACROS)
def test_a_changed_macro(macro):
    edited = re.sub(rf"(#define {macro} ).*", r"\g<1>0x7B", HEADER)
    with pytest.raises(LvqError, match=f"defines {macro} as 0x7B|from another model"):
        probe_of(MODEL, edited)


@pytest.mark.parametrize(
    ("edited", "message"),
    [
        (swapped("CLASS_0 = 0", "CLASS_1 = 1"), None),
        (HEADER.replace("\n", "\r\n").replace(" = ", "="), None),
        (HEADER.replace("_0 = 0", "_0 = 1").replace("_1 = 1", "_1 = 0"), "CLASS_CLASS_0 as 1"),
        (HEADER.replace("CLASS_CLASS_2", "CLASS_IDLE"), "does not define MODEL_2_CLASS_CLASS_2"),
        (swapped("] channel 0", "] channel 1"), r"lists the input '\[0\] channel 1'"),
        (swapped("[0] channel 0", "[1] channel 1"), r"lists the input '\[1\] channel 1'"),
        (swapped(*(f"] {name}\n" for name in MODEL.features[:2])), "lists the input"),
        (HEADER.replace(" *   [2] channel 2\n", ""), "lists the input"),
    ],
    ids=["enum order", "spacing", "enum values", "enum name", "names", "lines", "features", "gone"],
)
def test_an_edit(edited, message):
    """An edit without a message changes no meaning."""
    if message is None:
        assert probe_of(MODEL, edited).header.prefix == "model_2"
    else:
        with pytest.raises(LvqError, match=message):
            probe_of(MODEL, edited)


@pytest.mark.parametrize("name", ["SAMPLE_RATE", "OUTLIER"])
def test_the_compiled_value_counts_and_not_the_text(name):
    """The last definition in the text is the right one, but the compiler skips it."""
    line = re.search(rf"#define MODEL_2_{name} .*", HEADER)[0]
    edited = HEADER.replace(line, f"#define MODEL_2_{name} 0\n#if 0\n{line}\n#endif")
    with pytest.raises(LvqError, match=f"the constants .* MODEL_{name} == "):
        check_on(Host(["-O0"]), probe_of(MODEL, edited), edge_rows(MODEL))
