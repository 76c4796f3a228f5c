"""One file a method. Each exports `Method`s, which `papers.py` lists."""

# For its filter of torch-geometric's warning.
import tagstream_training.trmfg  # noqa: F401
