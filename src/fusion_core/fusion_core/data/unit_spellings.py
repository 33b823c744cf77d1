"""Translates units, as the motor industry spells them, into pint's names.

Only words that are listed here get through. Left to itself, pint finds an SI prefix in almost any
word: `Grad` is a gigaradian to it, and `Min` a million inches.
"""

import re
import unicodedata

# Symbols, in which letter case matters, and the prefixes that each is really used with.
_PREFIXED = {
    "m": ("meter", "ucdmk"),
    "s": ("second", "num"),
    "g": ("gram", "umk"),
    "l": ("liter", "umcd"),
    "L": ("liter", "umcd"),
    "rad": ("radian", "um"),
    "Hz": ("hertz", "kMG"),
    "N": ("newton", "mk"),
    "Nm": ("newton*meter", "cdmk"),
    "J": ("joule", "mkM"),
    "W": ("watt", "mkM"),
    "Wh": ("watt*hour", "kM"),
    "Pa": ("pascal", "hkM"),
    "V": ("volt", "umk"),
    "A": ("ampere", "umk"),
    "Ah": ("ampere*hour", "m"),
    "Ω": ("ohm", "mkM"),
    "T": ("tesla", "num"),
}
_PREFIXES = {
    **{"n": "nano", "u": "micro", "m": "milli", "c": "centi", "d": "deci"},
    **{"h": "hecto", "k": "kilo", "M": "mega", "G": "giga"},
}
_SYMBOLS = {
    **{symbol: name for symbol, (name, _) in _PREFIXED.items() if symbol != "T"},
    **{
        prefix + symbol: _PREFIXES[prefix] + name
        for symbol, (name, prefixes) in _PREFIXED.items()
        for prefix in prefixes
    },
    **dict.fromkeys(("NM", "nM"), "newton*meter"),
    **{"C": "degC", "F": "degF", "K": "kelvin", "G": "standard_gravity", "t": "tonne"},
    **{"h": "hour", "in": "inch", "kn": "knot", "Mpa": "megapascal", "mas": "milliarcsecond"},
    # With a capital, it is the day of the month.
    "day": "day",
}

# Words in any letter case, which may have a prefix that is written out.
_PREFIXABLE_WORDS = {
    "meter": "meter meters metre metres",
    "second": "second seconds sec secs sek sekunde sekunden secon",
    "gram": "gram grams gramm",
    "liter": "liter liters litre litres",
    "radian": "rad rads radian radians",
    "arcsecond": "arcsec arcsecond arcseconds",
    "hertz": "hz hertz",
    "newton": "newton newtons newto",
    "newton*meter": "newtonmeter newtonmetre",
    "joule": "joule joules",
    "watt": "watt watts",
    "watt*hour": "watthour watthr",
    "pascal": "pascal pascals",
    "bar": "bar",
    "volt": "volt volts",
    "ampere": "amp amps amper ampere amperes",
    "ampere*hour": "amphour amperehour",
    "ohm": "ohm ohms",
    "tesla": "tesla",
}
# Other words in any letter case.
_PLAIN_WORDS = {
    "kilometer": "km",
    "kilogram": "kg",
    "kilowatt": "kw",
    "kilowatt*hour": "kwh",
    "kilopascal": "kpa kpag",
    "hectopascal": "hpa",
    "millibar": "mbar",
    "millisecond": "msec",
    "microsecond": "usec",
    "minute": "min mins minute minutes minut minuten",
    "hour": "hr hrs hour hours stunde stunden",
    "day": "days",
    "degree": "deg degs degree degrees degre degré degrés grad",
    "arcminute": "arcmin arcminute arcminutes",
    "revolution": "rev revs revolution revolutions turn turns",
    "rpm": "rpm upm umin",
    "revolution/second": "rps",
    "degree/second": "dps",
    "kilometer/hour": "kmh kph kmph",
    "meter/second": "mps",
    "mile/hour": "mph",
    "knot": "kt kts knot knots",
    "mile": "mi mile miles",
    "yard": "yd yard yards",
    "foot": "ft foot feet",
    "inch": "inch inches",
    "pound": "lb lbs pound pounds",
    "force_pound": "lbf",
    "tonne": "tonne tonnes",
    "psi": "psi psig",
    "mmHg": "mmhg",
    "inHg": "inhg",
    "atmosphere": "atm",
    "degC": "degc cel celsius",
    "degF": "degf fahrenheit",
    "kelvin": "kelvin degk",
    "percent": "percent pct prozent",
    "ppm": "ppm",
    "standard_gravity": "gravity",
    "millistandard_gravity": "millig",
}
_WORDS = {
    **{
        prefix + word: prefix + name
        for name, words in _PREFIXABLE_WORDS.items()
        for word in words.split()
        for prefix in ("", *_PREFIXES.values())
    },
    **{word: name for name, words in _PLAIN_WORDS.items() for word in words.split()},
}

# Ways of saying that a signal is a state or a plain number.
_NO_UNIT = re.compile(
    r"|-+|1|n/a|none|unitless|dimensionless|number|bits?|binary|bool(ean)?|flag|enum|discrete|"
    r"states?|sed|yes/no|on/off",
    re.IGNORECASE,
)
_AMBIGUOUS = {
    "mg": "milli-g or milligram",
    "mG": "milli-g or milligram",
    "nm": "Nm or nanometer",
}
# What means something else together than word by word. They are applied in this order.
_PHRASES = [
    (re.compile(pattern), meaning)
    for pattern, meaning in (
        (r"(?i)\b(nano|micro|milli|centi|deci|hecto|kilo|mega|giga)[ -]", r"\1"),
        (r"(?i)\bper cent\b", "percent"),
        (r"(?i)\s+per\s+", "/"),
        (r"\s*([*/^])\s*", r"\1"),
        (r"(?i)(\bof )?\b(force of gravi(ty)?|standard gravity)\b", "gravity"),
        (r"(?i)(°|\bdeg(re(es?)?)?|\bgrad) ?(c|celsi(us)?)\b", "degC"),
        (r"(?i)(°|\bdeg(re(es?)?)?|\bgrad) ?(f|fahrenheit)\b", "degF"),
        (r"(?i)(°|\bdeg(re(es?)?)?|\bgrad) ?(k|kelvin)\b", "kelvin"),
        (r"(?i)°(grad|deg)?|\bdegree? of arc\b", "deg"),
        (r"%", " percent "),
        (r"(?i)\bsquare (\w+)", r"\1^2"),
        (r"(?i)\bcubic (\w+)", r"\1^3"),
        (r"(?i) squar(ed?)?\b", "^2"),
        (r"(?<=[^\W\d])(-?[1-4])\b", r"^\1"),
        # On a vehicle, g alone is gravity, and what is counted by the minute is revolutions.
        (r"^g$", "gravity"),
        (r"(?i)^(1/min|min\^-1|minut inver)$", "rpm"),
        (r"(?i)^(u|r|tr)/(?=min|s)", "rev/"),
        (r"^ms\^-([123])$", r"m/s^\1"),
        (r"(?i)^mps\^([23])$", r"m/s^\1"),
        (r"^M/(?=[sS])", "m/"),
        (r"(?<=/)S\b", "s"),
        (r"(?i)^(km|l|kg)/h$", lambda match: match[0].lower()),
        (r"(?i)^(lbf?s?[-.* ]?ft|ft[-.* ]?lbf?s?)$", "lbf*ft"),
        (r"(?<=[^\W\d])[-.](?=[^\W\d])", "*"),
    )
]
_CHARACTERS = str.maketrans(
    {"\N{MASCULINE ORDINAL INDICATOR}": "°", "\N{RING ABOVE}": "°", "·": "*", "⁻": "-"}
    | {"\N{MICRO SIGN}": "u", "\N{GREEK SMALL LETTER MU}": "u"}
)
_WORD = re.compile(r"[^\W\d]+")
# Words with small powers, and nothing else: pint would evaluate any arithmetic, however long.
_FACTOR = r"\(*[^\W\d]+(\^-?\d)?(\)(\^-?\d)?)?"
_PRODUCT = re.compile(rf"(1/)?{_FACTOR}(( *[*/] *| +){_FACTOR}){{0,7}}")
_MAX_LENGTH = 64


def pint_spelling(unit: str) -> str:
    """Rewrites a unit for pint. Raises ValueError if it is unknown or ambiguous."""
    unknown = ValueError(f"'{unit}' is not a known unit")
    text = unit.strip()
    if len(text) > _MAX_LENGTH:
        raise unknown
    if text in _AMBIGUOUS:
        raise ValueError(f"'{text}' may mean {_AMBIGUOUS[text]}")
    text = _plain(text)
    if _NO_UNIT.fullmatch(text):
        return ""
    for phrase, meaning in _PHRASES:
        text = phrase.sub(meaning, text).strip()
    if not _PRODUCT.fullmatch(text) or not all(map(_name, _WORD.findall(text))):
        raise unknown
    return _WORD.sub(lambda word: f"({_name(word[0])})", text).replace(") (", ")*(")


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.translate(_CHARACTERS)).replace("**", "^")
    if text.startswith("Unit_"):
        # Volkswagen's, such as Unit_MeterPerSeconSquar.
        text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.removeprefix("Unit_"))
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return " ".join(text.replace("_", " ").split())


def _name(word: str) -> str | None:
    return _SYMBOLS.get(word) or _WORDS.get(word.lower())
