"""Simulated cities: counts, speeds, air, building loads, car parks, machines and bursts."""

import numpy as np
from jaxtyping import Float
from scipy import fft, special

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.grid import SUNDAY

Table = Float[np.ndarray, "n t"]

KINDS = ("counts", "speeds", "air", "loads", "parking", "machines", "bursts")


def simulate_city(
    rng: np.random.Generator, sensors: int, days: int, slots: int, kind: str = "counts"
) -> City:
    """A complete table of one of the `KINDS`, with `slots` steps a day."""
    if kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}; choose from {KINDS}")
    town = _Town(rng, sensors, days, slots * -(-12 // slots))
    return City(f"simulated_{kind}", getattr(town, kind)(), town.weekday).coarsened(slots)


def log_uniform(rng: np.random.Generator, low: float, high: float, size: tuple[int, ...] = ()) -> np.ndarray:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


class _Town:
    """A calendar and sensor sites, from which each kind builds its table."""

    def __init__(self, rng: np.random.Generator, sensors: int, days: int, slots: int) -> None:
        self.rng, self.slots, self.days = rng, slots, days
        self.shape, self.each = (sensors, days * slots), (sensors, 1)
        self.hour = (np.arange(slots) + 0.5) * 24 / slots
        weekday = (rng.integers(7) + np.arange(days)) % 7
        holiday = rng.random(days) < rng.choice([0, 0.04])
        weekend = (5, 6) if rng.random() < 0.92 else (4, 5)
        self.day_type = np.where(holiday | (weekday == weekend[1]), 2, weekday == weekend[0])
        self.true_weekday = weekday
        self.weekday = np.where(holiday & (rng.random() < 0.4), SUNDAY, weekday)
        clusters = rng.random((rng.integers(1, sensors + 1), 2))
        self.sites = rng.choice(clusters, sensors) + rng.normal(0, self.draw(0.01, 0.3), (sensors, 2))
        self.sites[:, 1] *= rng.choice([0.02, 1])  # a corridor, or an area

    def draw(self, low: float, high: float, size: tuple[int, ...] = ()) -> np.ndarray:
        return log_uniform(self.rng, low, high, size)

    def varied(self, low: float, high: float, spread: float = 0.5) -> Float[np.ndarray, "n 1"]:
        """One size for the city, varied by sensor."""
        return self.draw(low, high) * np.exp(self.rng.normal(0, spread, self.each))

    def field(
        self, hours: float | np.ndarray, reach: float | np.ndarray = 0.0, crossing: float | np.ndarray = 0.0
    ) -> Table:
        """Unit noise, correlated over `hours` and `reach`, that crosses the town in `crossing` hours."""
        rng, (sensors, steps) = self.rng, self.shape
        length = fft.next_fast_len(steps + steps // 4, real=True)
        frequency = fft.rfftfreq(length, 24 / self.slots)
        gain = (1 + (2 * np.pi * frequency * hours) ** 2) ** -rng.uniform(0.5, 1.0)
        noise = rng.standard_normal((sensors, length), np.float32)
        if reach:
            distance = np.linalg.norm(self.sites[:, None] - self.sites, axis=-1)
            kernel = np.exp(-((distance / reach) ** rng.uniform(1, 1.9))) + 1e-5 * np.eye(sensors)
            noise = np.linalg.cholesky(kernel).astype(np.float32) @ noise
        spectrum = fft.rfft(noise) * (gain / np.sqrt(np.mean(gain**2))).astype(np.float32)
        if crossing:
            delay = crossing * self.sites @ rng.normal(0, 0.8, 2)
            angle = (2 * np.pi * frequency * delay[:, None]).astype(np.float32)
            spectrum *= np.cos(angle) - 1j * np.sin(angle)
        return fft.irfft(spectrum, length)[:, :steps]

    def noise(self) -> Table:
        """Measurement error, often heavy-tailed."""
        tails = self.rng.choice([0.0, 0.3, 0.6])
        return self.rng.standard_normal(self.shape) * np.exp(
            tails * (self.rng.standard_normal(self.shape) - tails)
        )

    def by_day(self, spread: float | np.ndarray, sensors: int = 1) -> Table:
        return np.repeat(spread * self.rng.standard_normal((sensors, self.days)), self.slots, 1)

    def bump(self, centre: float | np.ndarray, width: float | np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * (((self.hour - centre + 12) % 24 - 12) / width) ** 2)

    def plateau(self, start: np.ndarray, end: np.ndarray, edge: np.ndarray) -> np.ndarray:
        return special.expit((self.hour - start) / edge) * special.expit(
            (end - self.hour) / (edge * self.draw(0.7, 3))
        )

    def week(self, working: Table, off: Table) -> Table:
        """Daily curves laid over the calendar, with a Saturday between the two and small weekday habits."""
        between = self.rng.uniform(0, 0.5)
        table = np.stack([working, between * working + (1 - between) * off, off], 1)[:, self.day_type]
        habit = self.rng.normal(0, self.draw(0.01, 0.15), (7, 1)) * self.bump(
            self.rng.uniform(0, 24, (7, 1)), 5
        )
        loading = self.rng.normal(1, 0.7, (len(table), 1, 1))
        return (table * np.exp(loading * habit[self.true_weekday])).reshape(self.shape)

    def activity(self) -> Table:
        """How busy each site is: a daytime plateau with peaks, around 1."""
        rng, each = self.rng, self.each
        shift = rng.normal(0, self.draw(0.05, 0.7), each)
        peaks = np.r_[rng.normal([8, 17.5, 12.5], 0.7), rng.uniform(0, 24, 2)]
        contrast, night = self.draw(0.3, 1.3), self.varied(0.005, 0.2)
        curves = []
        for off in (0, 1):
            start, end = rng.normal(6.2 + 2 * off, 0.7), rng.normal(20.5, 1.5)
            curve = night + self.plateau(
                start + shift, end + rng.normal(0, contrast, each), self.draw(0.3, 1.2)
            )
            heights = self.draw(0.2, 3) * np.array(
                [0.1, 0.2, 0.4, 0.1, 0.1] if off else [1, 0.9, 0.2, 0.1, 0.05]
            )
            for peak, height in zip(peaks, heights, strict=True):
                size = height * np.exp(rng.normal(0, contrast, each))
                curve = curve + size * self.bump(
                    peak + shift + rng.normal(0, 0.15, each), self.varied(0.5, 1.8, 0.2)
                )
            curves.append(curve * (self.varied(0.4, 1.2, 0.4 * float(contrast)) if off else 1))
        timetable = np.exp(rng.normal(0, self.varied(0.002, 0.15), curves[0].shape))
        return self.week(curves[0] * timetable, curves[1] * timetable) / curves[0].mean(1, keepdims=True)

    def disturbance(self, size: float | np.ndarray) -> Table:
        """Weather, local anomalies and drifts, at several scales in time and space."""
        return size * (
            self.varied(0.2, 1.2, 0.4) * self.field(self.draw(2, 48), self.draw(1, 20))
            + self.varied(0.2, 1.2, 0.3)
            * self.field(self.draw(0.3, 6), self.draw(0.05, 1), self.draw(0.05, 2))
            + self.varied(0.1, 0.8) * self.field(self.draw(0.5, 100))
            + self.by_day(self.draw(0.1, 0.7)) * self.rng.normal(1, 0.5, self.each)
        )

    def regimes(self, rate: float, size: float | np.ndarray) -> Table:
        """A level that jumps about `rate` times a day."""
        jumps = np.cumsum(self.rng.random(self.shape) < rate / self.slots, 1).astype(int)
        return size * np.take_along_axis(self.rng.standard_normal((self.shape[0], jumps.max() + 1)), jumps, 1)

    def events(self) -> Table:
        """Rare surges and dips around a site."""
        return self.rng.choice([-1, 1, 1]) * np.maximum(
            self.field(self.draw(0.5, 4), self.draw(0.02, 0.3)) - 2.2, 0
        )

    def counts(self) -> Table:
        rng = self.rng
        passing = self.field(self.draw(0.005, 0.2), self.draw(0.02, 0.5), self.draw(0.01, 0.3))
        change = self.disturbance(self.draw(0.02, 0.35)) + self.draw(0.1, 2) * self.events()
        change += self.varied(0.01, 0.2, 0.3) * passing + self.varied(0.005, 0.2) * self.noise()
        if rng.random() < 0.1:  # a lockdown or a school break
            after = np.arange(self.shape[1]) >= self.slots * rng.integers(self.days)
            change += after * rng.normal(0, 0.6) * rng.normal(1, 0.3, self.each)
        hourly = float(self.draw(0.15, 30) if rng.random() < 0.25 else self.draw(50, 6000))
        rate = self.varied(hourly, hourly, rng.uniform(0.2, 1)) * 24 / self.slots * self.activity()
        return rng.poisson(rate * np.exp(np.clip(change, -4, 3))).astype(float)

    def speeds(self) -> Table:
        rng = self.rng
        demand = self.activity()
        demand /= demand.max(1, keepdims=True)
        waves = self.field(self.draw(0.3, 1.5), self.draw(0.03, 0.4), self.draw(0.1, 2))
        pressure = demand + self.draw(0.06, 0.25) * waves + self.disturbance(self.draw(0.03, 0.1))
        pressure += np.abs(self.events()) - rng.normal(rng.uniform(0.6, 1), 0.25, self.each)
        jam = special.expit(pressure * self.varied(5, 25, 0.3))
        slowing = jam * rng.uniform(0.3, 0.85, self.each) + self.varied(0.02, 0.12) * demand
        ripple = (
            self.field(self.draw(0.02, 0.3), self.draw(0.01, 0.2), self.draw(0.05, 1))
            + self.draw(0.3, 2) * self.noise()
        )
        unrest = self.varied(0.005, 0.025, 0.4) * (
            1 + self.draw(1, 4) * np.sqrt(jam) + self.draw(0.1, 2) * (demand < 0.15)
        )
        speed = rng.normal(65, self.draw(2, 12), self.each) * np.maximum(1 - slowing + unrest * ripple, 0.03)
        return np.abs(speed).round(rng.integers(3))

    def air(self) -> Table:
        rng = self.rng
        weather = self.field(self.draw(8, 60), self.draw(3, 60), self.draw(0.3, 6))
        fronts = np.tanh(self.draw(1, 6) * self.field(self.draw(6, 30), self.draw(3, 40), self.draw(0.5, 6)))
        plumes = self.field(self.draw(1, 10), self.draw(0.2, 2), self.draw(0.5, 6))
        own = self.field(self.draw(0.5, 6)) + self.draw(0.2, 1.5) * self.field(self.draw(20, 300))
        state = (
            weather
            + self.draw(0.1, 1) * fronts
            + self.varied(0.1, 0.6, 0.3) * plumes
            + self.varied(0.05, 0.3, 0.3) * own
        )
        cycle = self.bump(
            rng.normal(rng.choice([15, 15, 8, 22]), 1) + rng.normal(0, 0.4, self.each), self.draw(2.5, 5)
        )
        cycle = np.tile(cycle, self.days) if rng.random() < 0.7 else np.log(0.3 + self.activity()) / 2
        state += self.varied(0.2, 5, 0.2) * (cycle - cycle.mean()) * np.exp(0.3 * self.field(20, 20))
        state = state / state.std() + self.draw(0.01, 0.15) * self.noise()
        if rng.random() < 0.2:  # a temperature, which has a sign
            return (rng.normal(8, 8) + rng.normal(0, 1, self.each) + self.draw(2, 8) * state).round(1)
        skewed = (
            np.exp(rng.uniform(0.4, 1) * state) if rng.random() < 0.6 else np.logaddexp(0, 3 * state + 3) / 3
        )
        return (
            self.varied(15, 100, 0.2) * (skewed + self.varied(0.005, 0.08) * self.noise()).clip(0.02)
        ).round(rng.integers(2))

    def loads(self) -> Table:
        rng, each = self.rng, self.each
        start, end = rng.normal(7.5, 1.3, each), rng.normal(18, 2, each)
        working = self.plateau(start, end, self.draw(0.1, 1.5, each)) + self.varied(0.1, 0.6) * self.bump(
            rng.normal(13, 2, each), 2.5
        )
        working += rng.normal(0, self.varied(0.005, 0.08), working.shape)
        use = self.week(working, working * rng.beta(0.6, 1.5, each)) * np.exp(
            self.by_day(self.varied(0.03, 0.25), each[0])
        )
        switching = self.varied(0.01, 0.15, 1) * (self.field(self.draw(0.3, 8)) > rng.normal(0.7, 0.7, each))
        load = self.varied(0.3, 2, 0.8) * use * np.exp(self.disturbance(self.draw(0.03, 0.2))) + switching
        load += np.exp(
            self.regimes(float(self.draw(0.01, 0.3)), self.varied(0.02, 0.15, 0.8))
            + self.disturbance(self.draw(0.01, 0.08))
        )
        return (
            self.varied(5, 100, 1) * np.abs(load) * np.exp(self.varied(0.01, 0.06, 0.7) * self.noise())
        ).round(1)

    def parking(self) -> Table:
        rng, each = self.rng, self.each
        working, off = (
            self.plateau(rng.normal(start, 1, each), rng.normal(17.5, 2, each), self.draw(0.5, 1.5, each))
            for start in (9, 11)
        )
        demand = self.week(working, off * self.draw(0.15, 1.4, each)) * np.exp(
            self.disturbance(self.draw(0.04, 0.2))
        )
        demand *= np.exp(self.by_day(self.varied(0.02, 0.15), each[0]))
        share = self.varied(0.03, 0.2) * np.exp(0.3 * self.field(40)) + self.varied(0.4, 0.9, 0.3) * demand
        share += self.varied(0.005, 0.04) * np.sqrt(share) * self.field(self.draw(0.5, 4)) + 0.3 * np.abs(
            self.events()
        )
        share = np.clip(share, 0, 1)
        return (self.varied(100, 800, 0.7) * (share if rng.random() < 0.6 else 1 - share)).round()

    def machines(self) -> Table:
        """A steady level with a cycle of its own or plain noise, and no regard for the time of day."""
        rng, (sensors, steps) = self.rng, self.shape
        period = int(self.draw(2, 16))
        cycle = np.tile(rng.standard_normal((sensors, period)), steps // period + 1)[:, :steps]
        wave = np.sin(2 * np.pi * np.arange(steps) / self.draw(2, 60) + rng.uniform(0, 7, self.each))
        signal = (cycle, cycle, wave, self.noise())[rng.integers(4)]
        signal = (
            signal + self.draw(0.01, 1) * self.noise() + self.draw(0.01, 0.7) * self.field(self.draw(0.3, 30))
        )
        return (self.draw(1, 20) * (self.varied(2, 60) + signal)).round(rng.integers(2))

    def bursts(self) -> Table:
        """Nothing, but for sessions of charging or showers of rain."""
        rng, steps = self.rng, self.shape[1]
        length = max(float(self.draw(0.5, 6)) * self.slots / 24, 1.0)
        rate = self.varied(0.02, 0.5) / length * self.activity() ** rng.choice([0, 1])
        rate *= np.exp(self.draw(0.1, 1.5) * (self.field(self.draw(2, 72), self.draw(0.05, 10)) - 0.5))
        sensor, start = np.nonzero(rng.random(self.shape) < rate)
        lengths = np.ceil(rng.gamma(shape := self.draw(1, 20), length / shape, len(start))).astype(int)
        heights = rng.gamma(shape := self.draw(0.7, 10), 1 / shape, len(start))
        changes = np.zeros((self.shape[0], steps + 1))
        np.add.at(
            changes,
            (np.r_[sensor, sensor], np.r_[start, start + lengths].clip(max=steps)),
            np.r_[heights, -heights],
        )
        ripple = np.exp(self.draw(0.01, 0.6) * self.noise())
        return np.abs(self.varied(2, 20) * changes.cumsum(1)[:, :steps] * ripple).round(2)
