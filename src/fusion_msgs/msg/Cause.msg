# The reports of one sensor that a result or request rests on: the oldest and the newest
# that the plugin was given or read, each named by its stamp and its `sensor_sequence`.

string sensor
int64 first_ns
uint64 first_sequence
int64 last_ns
uint64 last_sequence
