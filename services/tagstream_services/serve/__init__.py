"""`tagstream serve`: the API and the trainer for sites' folders, with no broker."""
