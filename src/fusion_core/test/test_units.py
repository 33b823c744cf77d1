"""A unit means what the motor industry means by it, or nothing."""

import math

import pytest

from fusion_core.data import unit_spellings
from fusion_core.data.units import conversion, is_same_unit, quantity, si_unit

DEGREE, RPM, GRAVITY = math.pi / 180, math.tau / 60, 9.80665

MEANINGS = [
    ("rad", DEGREE, "Grad|grad|°|°Grad|Deg|DEGREES|Unit_DegreOfArc|[deg]"),
    ("rad/s", DEGREE, "Grad/s|°/sec|º/s|deg/S|deg/sek|Degré/s|dps|degrees per second"),
    ("rad/s^2", DEGREE, "Grad/s²|deg/s/s|Unit_DegreOfArcPerSeconSquar"),
    ("rad/s", RPM, "RPM|1/min|min-1|min⁻¹|U/min|Umin|R/min|tr/min|rev/min|Unit_MinutInver"),
    ("rad/s", math.tau, "U/sec|rps"),
    ("rad", DEGREE / 3_600_000, "mas|milliarcsecond"),
    ("s", 60, "Min|MIN|Minutes|Unit_Minut"),
    ("s", 3600, "h|Hr|Hours"),
    ("s", 1e-6, "µs|uSec|Unit_MicroSecon"),
    ("m", 1000, "Km|KM|Unit_KiloMeter"),
    ("m/s", 1 / 3.6, "Kph|KM/H|km / h|kmph|Unit_KiloMeterPerHour"),
    ("m/s", 0.44704, "MPH|miles per hour"),
    ("m/s", 1, "ms-1|M/S|meters/sec"),
    ("m/s^2", 1, "m/s²|m/s**2|ms^-2|mps2|m s-2|Unit_MeterPerSquareSecond"),
    ("m/s^3", 1, "Unit_MeterPerCubicSecon"),
    ("m/s^2", GRAVITY, "g|G|Unit_ForceOfGravi|standard_gravity"),
    ("m/s^2", GRAVITY / 100, "Unit_PerCentOfForceOfGravi"),
    ("m/s^2", GRAVITY / 1000, "milli-g"),
    ("kg", 1e-6, "milligram"),
    ("kg", 1000, "t"),
    ("kg/s", 1e-3, "g/s"),
    ("N*m", 1, "NM|nM|N.m|N·m|N-m|N m|Unit_NewtoMeter"),
    ("N*m", 1.3558179, "lb-ft|ft lbs|lbf*ft"),
    ("J", 3.6e6, "kWh|Unit_KiloWattHour"),
    ("J/m", 3.6, "Wh/km"),
    ("N*m/s", 1, "Nm/s"),
    ("1/s", 0.01, "%/s"),
    ("W", 1000, "KW|kw"),
    ("Pa", 1000, "KPa|kpa|kPaG"),
    ("Pa", 1e6, "MPa|Mpa"),
    ("Pa", 6894.757, "PSI|Psi"),
    ("A", 1, "Amps|Unit_Amper"),
    ("degC", 1, "C|°C|℃|deg C|Degrees C|degreesC|Cel|Grad C|Unit_DegreCelsi"),
    ("degC", -31 / 1.8, "F|°F|deg F"),
    ("1/m", 1, "m-1|1/meter"),
    ("m^3", 1e-6, "ml|cm3|Unit_MilliLiter"),
    ("", 0.01, "%|Percent|Unit_PerCent"),
    ("", 1, "-|N/A|bit|Unitless|Unit_None|m/m"),
]


@pytest.mark.parametrize(
    ("unit", "si", "one"),
    [(unit, si, one) for si, one, spellings in MEANINGS for unit in spellings.split("|")],
)
def test_spelling_has_the_industrys_meaning(unit, si, one):
    assert si_unit(unit) == si
    assert sum(conversion(unit, si)) == pytest.approx(one)


@pytest.mark.parametrize(
    "unit",
    [
        *("Gs", "Pin", "Mm", "PS", "Khp", "hh", "dam", "Gmin", "mpa"),
        *("mg", "nm", "mg/H", "grade", "lambda", "gal", "ton", "year", "Day", "counts", "dB"),
        *("kph/mph", "km/h / mph", "km,mile", "km/h or mph", "C/F", "km^h", "/s", "l/100km"),
    ],
)
def test_unknown_or_ambiguous_unit_is_kept_and_converts_to_nothing(unit):
    assert si_unit(unit) == unit
    for target in ("", "m", "s", "kg", "rad", "m/s", "m/s^2", "Pa", "W"):
        with pytest.raises(ValueError, match=r"not a known unit|may mean"):
            conversion(unit, target)


def test_every_listed_word_is_one_that_pint_converts():
    for word in {*unit_spellings._SYMBOLS, *unit_spellings._PLAIN_WORDS.values()}:
        for each in {*word.split()} - {"mg"}:
            assert conversion(each, f"{each} ") == pytest.approx((1, 0), abs=1e-9)


def test_a_count_by_the_minute_is_a_frequency_where_one_is_asked_for():
    assert quantity("30 1/min", "Hz") == pytest.approx(0.5)


def test_radar_cross_section_has_several_spellings():
    assert is_same_unit("dBm²", "dBsm")
    assert not is_same_unit("dBm", "dBsm")


def test_everyday_units_convert_to_the_same_bits_however_they_are_spelled():
    assert conversion("deg", "rad") == conversion("degree", "radian")
    assert conversion("deg", "rad") == conversion("degree", "rad")
    assert conversion("km/h", "m/s") == conversion("kilometer/hour", "m/s")
