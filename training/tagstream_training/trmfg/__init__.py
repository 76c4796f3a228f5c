"""Tri-relational multi-faceted graph neural network (Xu, Hu, Fang, Xue, Li and Qian)."""

import warnings

# torch-geometric raises it on import, and a user can do nothing about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated", FutureWarning)
