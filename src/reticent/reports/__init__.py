"""Pages for people. They read run folders, and never a model or a data file."""
