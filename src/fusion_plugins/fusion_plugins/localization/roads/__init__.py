"""The road map: read from OpenStreetMap, indexed, and looked at around the truck."""
