"""The `free_space` plugin and its occupancy grid."""
