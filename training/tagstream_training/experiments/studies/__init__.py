"""One file a study. Each turns finished runs into a section of the report."""
