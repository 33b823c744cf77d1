"""What all adapters share between a source's numbers and a report's keys, in both directions."""
