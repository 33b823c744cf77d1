"""Serialises reports as fusion_msgs/DataContainer in CDR, for topics and bags alike."""
