"""The data model: reports, and what their keys mean."""
