"""Figure 3: MetaTSI-1D's error as one hyperparameter changes."""

from experiments.harness.cases import Case
from experiments.harness.cities import load_cities
from experiments.harness.display import markdown, panels, with_spread
from experiments.harness.runner import Study, launch


def run(study: Study) -> None:
    config, rows = study.config, []
    cases = [Case(city, config.kept) for city in load_cities(config, "targets")[0]]
    (metatsi,) = study.methods(["metatsi_1d"])
    for setting, values in config.sweeps.items():
        for value in sorted({getattr(metatsi.model, setting), *values}):
            method = metatsi.varied(f"{setting} {value:g}", **{setting: value})
            for case in cases:
                rows += study.scores(
                    method, case, cases if config.together else [], setting=setting, value=value
                )
    errors = study.results(rows).groupby(["setting", "value", "seed"])["mae"].mean(skipna=False)

    figure, axes = panels(1, len(config.sweeps))
    for panel, setting in zip(axes.flat, errors.index.unique("setting"), strict=True):
        by_value = errors[setting].unstack()
        panel.errorbar(
            by_value.index.map("{:g}".format), by_value.mean(axis=1), by_value.std(axis=1), fmt="o-"
        )
        panel.set(xlabel=setting.replace("_", " "), ylim=(0.95 * errors.min(), 1.05 * errors.max()))
    axes[0, 0].set_ylabel("MAE")
    cells = errors.groupby(["setting", "value"]).agg(with_spread)
    listed = cells.groupby("setting").agg(
        lambda part: "; ".join(f"{at:g}: {mae}" for (_, at), mae in part.items())
    )
    study.publish(markdown(listed.to_frame("value: MAE")), sweep=figure)


if __name__ == "__main__":
    launch(run)
