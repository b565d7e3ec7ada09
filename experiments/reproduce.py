"""Runs the experiments over one store, and can put their results in the docs.

python -m experiments.reproduce --data=FOLDER --workdir=runs/paper --page=docs/experiments.md
"""

import importlib
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from absl import app, flags, logging

from experiments.harness.runner import Study

_PAPER = ("cross_city", "unseen", "latent", "efficiency", "ablation", "sweep", "single_city", "sparse")
# Each config, and the launcher that runs it.
EXPERIMENTS = {name: name for name in _PAPER} | {"bundled": "single_city", "city_ablation": "city_ablation"}


def reproduce(name: str, size: str, data: str, workdir: Path) -> Path:
    """Runs one experiment, and returns the folder of its results."""
    config = importlib.import_module(f"configs.{name}").get_config(size)
    config.data, config.store = data, str(workdir / "store")
    importlib.import_module(f"experiments.{EXPERIMENTS[name]}").run(Study(config, workdir / name))
    return workdir / name


def update_page(page: Path, results: Path) -> None:
    """Replaces what lies between the page's `<!-- NAME -->` and `<!-- end -->`, and copies the figures."""
    table = (results / "table.md").read_text(encoding="utf-8")
    place = re.compile(f"(?<=<!-- {results.name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    text, found = place.subn(lambda _: f"{table}\n", page.read_text(encoding="utf-8"), count=1)
    if not found:
        raise ValueError(f"{page} has no place for {results.name}")
    page.write_text(text, encoding="utf-8")
    (page.parent / "images").mkdir(exist_ok=True)
    for figure in results.glob("*.png"):
        shutil.copy(figure, page.parent / "images" / f"experiment_{figure.name}")


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.ERROR)
    given = flags.FLAGS
    for name in given.only:
        results = reproduce(name, given.size, given.data, Path(given.workdir))
        if given.page:
            update_page(Path(given.page), results)


if __name__ == "__main__":
    flags.DEFINE_string("workdir", None, "Where the results go.", required=True)
    flags.DEFINE_string("data", "", "A folder of wide Parquet files. Without one, the cities are simulated.")
    flags.DEFINE_enum("size", "", ["", "smoke", "paper", "first_steps"], "The configs' size.")
    flags.DEFINE_multi_enum(
        "only", [*EXPERIMENTS], [*EXPERIMENTS], "Run this experiment only. May be repeated."
    )
    flags.DEFINE_string("page", "", "A Markdown page whose tables and figures to replace.")
    app.run(main)
