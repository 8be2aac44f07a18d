"""Human review in the browser: a blind comparison of two runs, or the correction of spans."""
