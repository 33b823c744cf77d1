# A stretch of one run in which the clock never went back.

uint64 number
uint64 run_id
int64 first_ns  # the earliest and the latest stamp in it
int64 last_ns
