import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.tables import tiling


@given(days=st.integers(1, 2000), longest=st.sampled_from([7, 14, 28, 84]))
def test_windows_have_one_length_overlap_and_cover_every_step(days, longest):
    windows, weight = tiling.windows(days, 2, longest, longest // 7), np.zeros(2 * days)
    for window in windows:
        weight[2 * window.days[0] : 2 * window.days[-1] + 2] += window.taper
    assert len({len(window.days) for window in windows}) == 1 and len(windows[0].days) <= longest
    assert (np.diff([window.days[0] for window in windows]) <= len(windows[0].days) - longest // 7).all()
    assert weight.min() > 0.99


def test_few_shapes_serve_all_tables_with_little_padding():
    sizes = np.array([tiling.padded_size(size) for size in range(1, tiling.MOST_SENSORS + 1)])
    assert len(set(sizes)) <= 30 and (sizes >= np.arange(1, len(sizes) + 1)).all()
    assert (sizes[31:] <= 1.25 * np.arange(32, len(sizes) + 1)).all()
    assert all(days <= tiling.padded_days(days) < days + 14 for days in range(1, 183))


def test_groups_keep_districts_together_in_any_column_order():
    rng = np.random.default_rng(0)
    district = rng.permutation(np.arange(90) % 3)
    table = rng.normal(size=(3, 400))[district] + 0.3 * rng.normal(size=(90, 400))
    forwards, backwards = (tiling.groups(tiling.outline(each), most=40) for each in (table, table[::-1]))
    assert sorted(np.concatenate([group.members for group in forwards])) == list(range(90))
    assert all(
        len(set(district[group.members])) == 1 and not set(group.halo) & set(group.members)
        for group in forwards
    )
    assert {frozenset(group.members) for group in forwards} == {
        frozenset(89 - group.members) for group in backwards
    }


@given(days=st.integers(29, 2000))
def test_windows_of_a_fine_unit_repeat_few_days(days):
    assert sum(len(window.days) for window in tiling.windows(days, 1, 28, 4, unit=2)) < 1.27 * days
