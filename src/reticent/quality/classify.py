"""Exact-label accuracy."""


def label_of(output: str) -> str:
    """An output's first line, without case, padding or a final full stop."""
    return " ".join(output.strip().split("\n")[0].casefold().split()).removesuffix(".")


def is_right(output: str, target: str) -> bool:
    """Whether an output is the label, and nothing else."""
    return label_of(output) == label_of(target)
