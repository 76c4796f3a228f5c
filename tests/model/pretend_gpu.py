from tagstream.runtime import Runtime


class Fp16OnCpu(Runtime):
    """All that is done for a GPU (fp16 graphs, padded batches, exact search), with the CPU's kernels."""

    on_gpu = True
