"""The times that plugins, the gate and the bridge agree on."""

# A request lapses after this unless it is renewed: three periods of a 20 Hz controller. A command
# expires with its request, so an actuator is free this long after the last one, whatever has died.
LIFE_NS = 150_000_000
# The gate looks again, and repeats its command, this often while anything is asked.
REPEAT_NS = 20_000_000
# The driver's signals and the speed are trusted for this long, or for three of their own periods.
TRUSTED_FOR_NS = 500_000_000
# When armed, a report whose stamp is older than this is ignored.
STALE_NS = 1_000_000_000
