"""The `object_tracker` plugin: association, filtering and the choice of the lead."""
