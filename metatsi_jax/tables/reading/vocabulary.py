"""What a column's name says about its contents, in the languages of common city portals."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

from metatsi_jax.tables.reading.source import listed

YEAR = "year|yr|yyyy|ano|anio|anno|annee|jahr|jaar|rok|vuosi"
MONTH = "month|mm|mes|mese|mois|monat|maand|miesiac|kuukausi"
DAY = "day|dd|mdate|day of month|dia|giorno|jour|tag|dag|dzien|paiva"
HOUR = (
    "(start )?(hour|time)( (of day|ending|beginning|start|utc|local))?|hr|hh|hhmm|hora|ora|heure|stunde"
    "|(uhr)?zeit|uur|tijd|godzina|tunti|timme"
)
MINUTE = "minutes?|minuto|minuut|minuta"
_WEEK = "week|week ?(day|num|number)|day of (week|year)|wochentag"
# Left out are abbreviations that also name readings: rain, wind direction, humidity.
CALENDAR = f"(?!(mm|dd|hr)$)({YEAR}|{MONTH}|{DAY}|{HOUR}|{MINUTE}|{_WEEK})"
TIME = (
    r"(.* )?(date|time|datetime|timestamp|epoch|unix|unixtime|ts|datum|zeit|zeitstempel|zeitpunkt|fecha"
    r"|data|dato|tijd|czas|day)(?! zone)( .*)?"
)

_PLACE = (
    "sensor|station|site|detector|det|location|counter|device|meter|monitor|camera|garage|car ?park|link"
    "|segment|estacion|stazione|standort|zahlstelle|capteur|compteur"
)
_CODE = "id|name|code|no|nr|num|number|ref"
SENSOR_CODE = f"({_PLACE}) ?({_CODE})|id"
SENSOR = f"{SENSOR_CODE}|{_PLACE}|.* id|name"
PART_OF_SENSOR = f"{SENSOR}|(.* )?({_PLACE}|{_CODE})|lane|direction|channel|magnitud"
UNNAMED = r"column \d+|unnamed \d+|index level \d+"
ROW_NUMBER = rf"column 1|(unnamed|index level) \d+|index|row|fid|objectid|.* id|{_CODE}|"
FLAG = r"(.* )?(status|flag|validity|verification)( \d+)?|quality"
NOT_READINGS = f"{CALENDAR}|{SENSOR_CODE}|{FLAG}|(.* )?(latitude|longitude)|lat|lon|lng"
VALUE = "value|valor|valore|valeur|wert|messwert|waarde"
# What the writer adds beside a reading.
EXTRAS = ("imputed", "lower", "upper")


@functools.lru_cache(maxsize=1 << 16)
def plain(name: str) -> str:
    """Lower-case words without accents or punctuation: "Año_Nr." gives "ano nr"."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", letters.casefold()))


def is_named(name: str, words: str) -> bool:
    return re.fullmatch(words, plain(name)) is not None


def named(names: Iterable[str], words: str) -> list[str]:
    return [name for name in names if is_named(name, words)]


def find_columns(wanted: Sequence[str], names: Sequence[str], hint: str) -> list[str]:
    """The columns that a hint names, forgiving case and punctuation where that leaves no doubt."""
    found = []
    for name in wanted:
        matches = [name] if name in names else [other for other in names if plain(other) == plain(name)]
        if len(matches) != 1:
            raise ValueError(f"{hint}= names {name!r}, but the header has {listed(names, 20)}.")
        found += matches
    return found
