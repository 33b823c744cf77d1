# What the store holds of one sensor, and what it missed. The counts run from the core's start.

string sensor
string role
string[] keys    # of the newest report
string[] units
uint64 stored
int64 oldest_ns
int64 newest_ns

uint64 received
uint64 late      # arrived after a report with a later stamp
uint64 evicted   # removed by the sensor's Data Restriction
uint64 lost      # sent, but never arrived
uint64 wild      # stamped ahead of the clock, which never came to them
