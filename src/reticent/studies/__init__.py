"""Studies: a grid of runs from one file, and the papers' tables and figures from its run folders."""
