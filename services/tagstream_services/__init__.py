"""The workers, the trainer, the API and the command line."""
