"""SAE J1939: a truck's standard signals in, and requests to its brakes and engine out."""
