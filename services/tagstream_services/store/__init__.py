"""The model store: immutable versions, and a state that says which one is live."""
