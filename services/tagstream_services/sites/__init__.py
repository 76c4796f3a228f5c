"""The sites that a process serves: one from its options, or several from a file or from their folders."""
