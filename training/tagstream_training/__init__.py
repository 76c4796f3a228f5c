"""Training, export and evaluation of tagstream models."""
