# One named value of a report. `type` says which of the four fields holds it;
# the other three stay zero or empty, or the message counts as malformed.

uint8 FLOAT=0
uint8 INT=1
uint8 BOOL=2
uint8 TEXT=3
uint8 ARRAY=4

string key
string unit
uint8 type

float64 number   # FLOAT
int64 integer    # INT, and BOOL as 0 or 1
string text      # TEXT
float64[] array  # ARRAY
