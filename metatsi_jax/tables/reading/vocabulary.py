"""What a column's name says about its contents, in the languages of common city portals."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

from metatsi_jax.tables.reading.source import listed

MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
YEAR = "year|yr|yy|yyyy|ano|anio|anno|annee|jahr|jaar|rok|vuosi"
MONTH = "month|mm|mo|mes|mese|mois|monat|maand|miesiac|kuukausi"
DAY = "day|dd|dy|mdate|day of month|dia|giorno|jour|tag|dag|dzien|paiva"
DAY_OF_YEAR = "doy|day ?of ?(the )?year|[jy] ?day|julian( ?day)?"
HOUR = (
    "(start |decimal )?(hour|time)( (of day|ending|beginning|start|utc|local|hhmm))?|hr|hh|hhmm(ss)?"
    "|(hr|hour) ?(mn|min|minute)|hora|ora|heure|stunde|(uhr)?zeit|uur|tijd|godzina|tunti|timme"
)
MINUTE = "minutes?|minuto|minuut|minuta"
_WEEK = "week|week ?(day|num|number)|day of week|wo(chen)?tag"
# Left out are abbreviations that also name readings: rain, wind direction, humidity.
CALENDAR = f"(?!(mm|mo|dd|dy|hr)$)({YEAR}|{MONTH}|{DAY}|{DAY_OF_YEAR}|{HOUR}|{MINUTE}|{_WEEK})"
TIME = (
    r"(.* )?(date|time|datetime|timestamp|epoch|unix|unixtime|ts|datum|zeit|zeitstempel|zeitpunkt|fecha"
    r"|data|dato|tijd|czas|day|(yy)?yymmdd\w*)(?! zone)( .*)?"
)

START = "(.* )?(start|begin|from|von)(date|time)?( .*)?|datetimebegin"

PLACE = (
    "sensor|station|site|detector|det|location|counter|device|meter|monitor|camera|garage|car ?park|link"
    "|segment|sampling ?point|estacion|stazione|standort|zahlstelle|capteur|compteur"
)
_CODE = "id|name|code|no|nr|num|number|ref"
SENSOR_CODE = f"({PLACE}) ?({_CODE})|id"
SENSOR = f"{SENSOR_CODE}|{PLACE}|.* id|name"
PART_OF_SENSOR = f"{SENSOR}|(.* )?({PLACE}|{_CODE})|lane|direction|channel|magnitud"
UNNAMED = r"column \d+|unnamed \d+|index level \d+"
ROW_NUMBER = rf"column 1|unnamed \d+|index|row|rec(ord)?( ?(no|nr|num|number))?|fid|objectid|.* id|{_CODE}|"
OBSERVED = "(pct |percent )?observed"
FLAG = r"(.* )?(status|flag|validity|verification)( \d+)?|quality"
# These name no readings if their column holds just a few whole numbers.
QUALITY = r"(.* )?(q[acfn]|(?<!air )(?<!water )qual\w*|flags?|status|valid\w*|code|error)( .*)?"
NOT_READINGS = (
    f"{CALENDAR}|{SENSOR_CODE}|{FLAG}|(.* )?(latitude|longitude)|lat|lon|lng|index level \\d+"
    f"|(.* )?(serial|seriennummer)( ?({_CODE}))?|(end|stop) ?(hour|time)|(hour|time) ?(end|to)"
)
VALUE = "value|valor|valore|valeur|wert|messwert|waarde"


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
