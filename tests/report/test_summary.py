import pandas as pd
import pytest

from metatsi_jax.filling import Findings
from metatsi_jax.filling.findings import Stretch
from metatsi_jax.report import summary, words


def test_every_finding_is_said_with_its_dates():
    start, end = pd.Timestamp("2021-01-01"), pd.Timestamp("2021-12-31 23:00")
    findings = Findings(
        pd.Timedelta(hours=1),
        ["silent"],
        pd.DatetimeIndex([start]),
        ["loop"],
        detected={"gas": "a meter's register"},
        set_aside=[Stretch("loop", start, end, "dead", 9), Stretch("gauge", end, end, "spike", 1)],
        left_empty=[
            Stretch("camera", start, end, "before first reading", 8760),
            Stretch("tariff", start, end, "closed", 50),
            Stretch("loop", start, end, "max_gap", 1200),
        ],
    )
    year = "from 2021-01-01 00:00 to 2021-12-31 23:00"
    said = "\n".join(summary.finding_lines(findings))
    for fact in (
        "a meter's register: 'gas'",
        "no readings, left empty: 'silent'",
        "no sensor ever records, left empty: 1.",
        "never record some hours, left empty then: 'tariff'",
        "too long, left empty: 1,200.",
        f"first reading, left empty: 'camera' {year}",
        f"kept as read: 'loop' {year}",
        "kept as read: 'gauge' at 2021-12-31 23:00",
    ):
        assert fact in said


def test_a_sound_back_test_needs_no_caveats(results):
    _, evaluation = results(["a", "b"])
    assert summary.trust_lines(evaluation) == []
    assert "off by 0.500 on average" in next(summary.verdict_lines(evaluation))


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (1e-6, "<0.1%"), (0.071, "7.1%"), (0.9999, ">99.9%"), (1, "100%")]
)
def test_a_share_reads_as_none_or_all_only_if_it_is(share, text):
    assert words.percent(share) == text


@pytest.mark.parametrize(
    ("length", "text"), [("0s", "0 s"), ("299.7s", "5 min"), ("3601s", "1 h"), ("40h 45min", "1 d 17 h")]
)
def test_a_duration_is_rounded_to_two_units(length, text):
    assert words.duration(pd.Timedelta(length)) == text
