from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def execute(name, folder, settings):
    """Runs the notebook in a fresh kernel, with `settings` after its first cell. Returns its outputs."""
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    code[0].source += f"\n{settings}"
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(folder)}}).execute()
    outputs = [output for cell in code for output in cell.outputs]
    pictures = sum("image/png" in output.get("data", {}) for output in outputs)
    return "".join(output.get("text", "") for output in outputs), pictures


def test_a_file_is_filled(tmp_path):
    _, pictures = execute("fill_your_file", tmp_path, "")
    gappy, filled = (pd.read_csv(tmp_path / name, index_col=0) for name in ("example.csv", "filled.csv"))
    assert gappy.isna().any(axis=None)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.where(gappy.notna()), gappy)
    assert pictures == 1


def test_meta_training_uses_every_device(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "2")
    monkeypatch.delenv("XLA_FLAGS", raising=False)
    text, pictures = execute("meta_train", tmp_path, "SIZE = 'smoke'")
    assert "2 cpu devices" in text
    assert "validation error" in text
    assert list((tmp_path / "my_metatsi" / "checkpoints").iterdir())
    assert pictures == 3


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_stored_without_outputs(path):
    assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells)


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_stops_if_the_install_replaced_a_loaded_package(path, monkeypatch):
    settings, install, *_ = (cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    monkeypatch.setattr(pd, "__version__", "2.2.3")
    with pytest.raises(RuntimeError, match=r"upgraded pandas\. Restart"):
        exec(f"{settings}\n{install}", {})
