"""`tagstream demo`: the whole job on one machine, with the real workers."""
