"""The comparisons of the TRMFG and DeepTagRec papers, rerun on a site. Nothing that serves imports this."""
