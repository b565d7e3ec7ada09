"""The commands' flags and help. This imports nothing slow, so that `--help` answers at once."""

import dataclasses
import itertools
import types
from typing import Any, NamedTuple

from absl import flags

Options = types.SimpleNamespace


class Flag(NamedTuple):
    kind: str  # as in absl's DEFINE_<kind>; "list" takes commas and may be repeated
    default: Any
    example: str
    meaning: str
    is_rare: bool = False  # listed by --helpfull alone


class Command(NamedTuple):
    usage: str
    purpose: str
    flags: dict[str, Flag]
    examples: tuple[str, ...]

    @property
    def reads_files(self) -> bool:
        return "FILE" in self.usage


_HOLIDAYS = {"holidays": Flag("list", None, "NZ", "a country code, or dates such as 2024-12-25")}
_FILLING = {
    "report": Flag("string", None, "PAGE.html", "write a page of plots and a back-test"),
    "model": Flag("string", "city", "NAME", "city, a baseline such as trmf, or a folder"),
    **_HOLIDAYS,
    "covariates": Flag("list", None, "FILE", "weather or the like, to inform the fills"),
    "kinds": Flag("list", None, "NAME=KIND", "plain, register, rate, direction or category"),
    "extend": Flag("boolean", False, "", "also fill long gaps at a sensor's start or end"),
    "level": Flag("float", 0.9, "0.9", "the share of true values that intervals hold", True),
    "max_gap": Flag("string", None, "6h", "leave longer gaps empty", True),
    "bounds": Flag("string", None, "0,100", "the lowest and highest fill; omit either", True),
    "statistic": Flag("string", "mean", "mean", "or median, which undercounts totals", True),
    "drop_suspects": Flag("boolean", False, "", "treat suspect readings as gaps"),
    "drop_stuck": Flag("boolean", False, "", "make gaps of runs that are stuck on a value", True),
}
COMMANDS = {
    "demo": Command(
        "demo",
        "Fill a bundled sample of pedestrian counts, score it and draw it.",
        {
            "output": Flag(
                "string", "metatsi_demo.png", "PICTURE", "where the picture goes (metatsi_demo.png)"
            )
        },
        ("demo",),
    ),
    "impute": Command(
        "impute FILE... --output=OUT",
        "Fill the gaps in CSV, TSV, Parquet or xlsx files.",
        {
            "output": Flag("string", None, "OUT", "the filled table: .csv, .tsv, .parquet, .xlsx"),
            "imputed": Flag("boolean", False, "", "add columns that mark the fills"),
            "interval": Flag("boolean", False, "", "add each fill's lower and upper ends"),
            "grid": Flag("string", None, "15min", "write at these steps, not at the file's rows", True),
            "totals": Flag("string", None, "OUT", "write totals with intervals to this file"),
            "aggregate": Flag("list", None, "p98,max", "other statistics, such as hours_over_200"),
            "period": Flag("string", "day", "day", "of those: hour, day, week, month or year"),
            "suspects": Flag("string", None, "OUT", "list the readings that look wrong"),
            **_FILLING,
        },
        (
            "impute counts.csv --output=filled.csv",
            "impute counts.xlsx --totals=annual.xlsx --period=year",
        ),
    ),
    "evaluate": Command(
        "evaluate FILE...",
        "Hide some readings, and measure how well they are filled.",
        {
            "output": Flag("string", None, "OUT", "write every sensor's scores"),
            "rounds": Flag("integer", None, "5", "how many times to hide a tenth of them"),
            "seed": Flag("integer", 0, "0", "chooses the hidden readings"),
            **_FILLING,
        },
        ("evaluate counts.csv --report=report.html",),
    ),
    "train": Command(
        "train FILE... --workdir=DIR",
        "Fine-tune the model on your cities, one per file. Rerun to resume.",
        {
            "workdir": Flag("string", None, "DIR", "where the run and its result are kept"),
            "model": Flag("string", "city", "FOLDER", "the weights to start from (city)"),
            "from_scratch": Flag("boolean", False, "", "start from random weights"),
            "steps": Flag("integer", None, "500", "updates; 10000 from scratch"),
            "learning_rate": Flag("float", None, "0.0003", "its peak; 0.003 from scratch"),
            "seed": Flag("integer", 0, "0", "chooses the training episodes"),
            **_HOLIDAYS,
        },
        ("train north.csv south.csv --workdir=mine", "impute north.csv --model=mine --output=filled.csv"),
    ),
}


def overview() -> str:
    lines = [
        "Fills the gaps in a city's sensor data.",
        "",
        "Usage: metatsi COMMAND [FILE...] [--flag=value...]",
        "",
    ]
    lines += [f"  {name:<10}{command.purpose}" for name, command in COMMANDS.items()]
    lines += ["", "Examples:", *(f"  metatsi {command.examples[0]}" for command in COMMANDS.values())]
    return "\n".join([*lines, "", "metatsi COMMAND --help lists a command's flags."])


def help_text(command: Command, full: bool = False) -> str:
    lines = [f"Usage: metatsi {command.usage}", command.purpose, ""]
    for name, flag in (_all_flags(command) if full else command.flags).items():
        if full or not flag.is_rare:
            lines.append(f"  {f'--{name}={flag.example}'.removesuffix('='):<24}{flag.meaning}")
    if command.reads_files and not full:
        lines.append(f"  {'--helpfull':<24}also list rarer flags, and those for unclear files")
    return "\n".join([*lines, "Examples:", *(f"  metatsi {example}" for example in command.examples)])


def parse(command: Command, words: list[str]) -> Options:
    """The flags by name, with the `files` and, gathered as `hints`, the flags for reading them."""
    values, known = flags.FlagValues(), _all_flags(command)
    for name, flag in known.items():
        if flag.kind == "list":
            flags.DEFINE_multi(
                flags.ListParser(), flags.ListSerializer(","), name, None, flag.meaning, values
            )
        else:
            getattr(flags, f"DEFINE_{flag.kind}")(name, flag.default, flag.meaning, flag_values=values)
    files = values(["metatsi", *words])[1:]
    if bool(files) != command.reads_files:
        raise ValueError(f"the usage is: metatsi {command.usage}")
    given = {
        name: list(itertools.chain(*value)) if isinstance(value, list) else value
        for name, value in values.flag_values_dict().items()
    }
    hints = {name: given.pop(name) for name in known if name not in command.flags}
    return Options(**given, files=files, hints=hints)


def flag_names(command: Command) -> list[str]:
    return list(_all_flags(command))


def _all_flags(command: Command) -> dict[str, Flag]:
    if not command.reads_files:
        return command.flags
    from metatsi_jax.tables.reading import Hints  # imports pandas

    return command.flags | {
        hint.name: Flag("list" if hint.default == () else "string", None, "...", hint.metadata["help"])
        for hint in dataclasses.fields(Hints)
    }
