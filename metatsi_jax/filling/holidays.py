"""The public holidays of a country or one of its regions."""

import datetime
import functools

_MOST_REGIONS = 0.75  # a day off in this share of a country's regions is too common to leave out
_SAMPLE_YEAR = 2024  # one fixed year, so that a code works for every table or for none


@functools.lru_cache(16)
def public_holidays(code: str, years: range) -> tuple[datetime.date, ...]:
    """`code` is a country, such as "NZ", or a country and a region, such as "DE-BY", in any case."""
    from holidays import country_holidays  # slow to import

    country, _, region = code.strip().upper().partition("-")
    try:
        national = country_holidays(country, years=years)
    except NotImplementedError:
        raise ValueError(
            f"no holidays are known for {code!r}; give a code such as NZ or DE-BY, or dates"
        ) from None
    regions = national.subdivisions
    choices = ", ".join(f"{country}-{each}" for each in regions) or country
    if region:
        spellings = {each.upper(): each for each in (*regions, *national.subdivisions_aliases)}
        if region not in spellings:
            raise ValueError(f"no holidays are known for {code!r}; choose from {choices}")
        return tuple(country_holidays(country, spellings[region], years))
    shared = country_holidays(country, years=_SAMPLE_YEAR)
    kept = [country_holidays(country, each, _SAMPLE_YEAR) for each in regions]
    for day in sorted({day for each in kept for day in each if day.weekday() < 5} - set(shared)):
        names = [each[day] for each in kept if day in each]
        if len(names) >= _MOST_REGIONS * len(regions):
            raise ValueError(
                f"the holidays of {country} differ by region: most keep {names[0]}, but not all. "
                f"Choose from {choices}"
            )
    return tuple(national)
