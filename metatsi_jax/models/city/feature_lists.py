"""The ordered features of released models. A kernel's rows follow this order, so never edit a list."""


def _names(**groups: str) -> tuple[str, ...]:
    return tuple(f"{group}.{name}" for group, names in groups.items() for name in names.split())


_CELL = "observed miss fill height steps_before steps_after progress clock_sine clock_cosine day_off"

# 36 estimators, as in checkpoints of format 1.
LARGE = _names(
    times="""smooth instant minutes hours daytime days gain
        instant_evidence minutes_evidence hours_evidence daytime_evidence message_a message_b""",
    nearest="""line before after bend_before bend_after jump
        message_a_before message_a_after message_b_before message_b_after message_c_before message_c_after""",
    days="""usual usual_joined any any_around like like_around
        any_around_evidence like_evidence message_a message_b""",
    sensors="""fill wide shape anomaly wide_around shape_around anomaly_around shape_days
        wide_evidence shape_evidence anomaly_evidence anomaly_around_evidence
        message_shape message_wide message_anomaly_a message_anomaly_b""",
    codes="sensor instant sensor_variance instant_variance",
    regressions="level level_joined level_with_habit anomaly anomaly_joined quick lagged",
    cell=_CELL,
)
# 26 estimators: the default.
STANDARD = _names(
    times="smooth minutes hours daytime gain minutes_evidence hours_evidence message_a",
    nearest="line before after jump message_a_before message_a_after",
    days="usual usual_joined any any_around like like_evidence message_b",
    sensors="""fill anomaly wide_around shape_around anomaly_around shape_days
        anomaly_evidence message_wide message_anomaly_b""",
    codes="sensor",
    regressions="level level_joined anomaly anomaly_joined quick",
    cell=_CELL,
)
