"""CAN frames as reports, decoded by DBC files."""
