"""The public functions: a workflow, then its report."""
