"""Tables V and VI.

python -m experiments.sparse --config=configs/sparse.py --config.data=FOLDER --workdir=DIR
"""

from ml_collections import ConfigDict

from configs.research import research_config


def get_config(size: str = "") -> ConfigDict:
    return research_config(
        size,
        kept=(0.1, 0.01),
        unseen_series=("manchester_flow",),  # some of the sources; without any of these, the first
        methods=("average", "profile", "trmf"),
        from_scratch=("timeflow", "metatsi_1d"),  # on the unseen series
        from_scratch_on_all=("timeflow",),
        pretrained=("timeflow_across", "metatsi_1d_across"),
        smoke={
            "kept": (0.1, 0.05),
            "methods": ("profile",),
            "from_scratch": ("trmf",),
            "from_scratch_on_all": ("siren_plus",),
            "pretrained": ("metatsi_1d_across",),
        },
        paper={
            "kept": (0.1, 0.05, 0.01),
            "from_scratch": ("fourier_net", "lrtfr", "timeflow", "functa", "metatsi_1d"),
            "from_scratch_on_all": ("siren_plus", "timeflow", "functa"),
            "unseen_series": ("san_diego", "riverside", "orange", "los_angeles"),
            "targets": ("taipei", "contra_costa", "hamburg", "munich"),
        },
    )
