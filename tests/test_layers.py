"""The layers of docs/architecture.md hold, and no modules import each other in a circle."""

import graphlib
import subprocess
import sys
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent


def test_each_layer_imports_only_those_below_it():
    lint = "from importlinter.cli import lint_imports_command; lint_imports_command(['--no-cache'])"
    done = subprocess.run([sys.executable, "-c", lint], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 kept, 0 broken" in done.stdout


def test_there_is_no_import_circle():
    graph = grimp.build_graph("lvq_edge", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "lvq_edge.pipeline" in imports["lvq_edge.model"]  # imports inside functions count too
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)
