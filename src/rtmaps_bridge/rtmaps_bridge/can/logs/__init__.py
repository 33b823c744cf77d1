"""The formats of CAN logs. A date without a zone is read as UTC, the same on every machine."""
