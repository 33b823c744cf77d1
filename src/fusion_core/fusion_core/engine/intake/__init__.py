"""Takes in the reports of other processes."""
