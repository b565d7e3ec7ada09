"""Figure 3: MetaTSI-1D's error as one hyperparameter changes."""

from experiments.harness.display import markdown, panels
from experiments.harness.runner import Study, launch
from experiments.harness.tasks import cast


def run(study: Study) -> None:
    config = study.config
    tasks = [study.task(city, config.kept) for city in cast(config, "targets")[0]]
    (metatsi,) = study.methods(["metatsi_1d"])
    rows = []
    for setting, values in config.sweeps.items():
        usual = getattr(metatsi.model, setting)
        for value in sorted({usual, *values}):
            method = metatsi if value == usual else metatsi.varied(metatsi.label, **{setting: value})
            rows += [
                study.score(method, task, tasks if config.together else [], setting=setting, value=value)
                for task in tasks
            ]
    results = study.results(rows)

    figure, axes = panels(1, len(config.sweeps))
    for panel, (setting, part) in zip(axes.flat, results.groupby("setting"), strict=True):
        for city, line in part.groupby("city"):
            panel.plot(line["value"].map("{:g}".format), line["mae"], "o-", label=city)
        panel.set(xlabel=setting.replace("_", " "), ylim=(0.95 * results.mae.min(), 1.05 * results.mae.max()))
    axes[0, 0].set_ylabel("MAE")
    axes[0, 0].legend(frameon=False)
    means = results.groupby(["setting", "value"])["mae"].mean()
    listed = means.groupby("setting").agg(
        lambda part: ", ".join(f"{at:g}: {mae:.3f}" for (_, at), mae in part.items())
    )
    study.publish(markdown(listed.to_frame("value: mean MAE")), sweep=figure)


if __name__ == "__main__":
    launch(run)
