"""Tables of decoded signals: CSV files, and the channels of MF4 files."""
