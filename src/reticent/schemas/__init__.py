"""Every shape that Reticent stores or returns, typed once. All are plain dicts at run time."""
