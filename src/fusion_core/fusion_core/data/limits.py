"""Limits on what a sender may bring, all far above what a real truck does."""

MAX_NAME_LENGTH = 256
MAX_KEYS = 1024
MAX_REPORT_BYTES = 16 * 2**20
MAX_SENSORS = 1024
