# One report of a sensor, or a plugin's result, a request or a command.
# Bags store this layout: a change needs a new format version and a migration.

# The stamp is the time of measurement. The frame is unused: the sensor's role fixes it.
std_msgs/Header header
string sensor

# Who sent it: the bridge, or a plugin by its name in the profile.
string source
# The live run that it belongs to, from /fusion/get_run; 0 for none.
uint64 run_id
# Both count from 1: all that this source sent on this topic, and this sensor's share of it.
# A gap is a loss. A sender that leaves them at 0 is heard, but its losses cannot be counted.
uint64 sequence
uint64 sensor_sequence
# When a request or command lapses, on the run's clock; 0 for anything else.
int64 expires_ns

KeyValue[] values

# For results and requests, one entry for each sensor that was read.
Cause[] causes
