"""The model that a service is using now, and what keeps it up to date."""
