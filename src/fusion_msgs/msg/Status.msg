# How a query ended.

uint8 COMPLETE=0
uint8 TOO_FEW=1         # fewer reports have arrived than were asked for
uint8 TIMED_OUT=2       # the same, after waiting
uint8 PARTLY_EVICTED=3  # a Data Restriction removed reports that might belong in the answer
uint8 UNKNOWN_SENSOR=4  # no report of this sensor has arrived
uint8 RESTARTED=5       # the clock jumped back during the wait
uint8 REFUSED=6         # the request is wrong or past a limit

uint8 code
string text  # the code's name and, for REFUSED, the reason
