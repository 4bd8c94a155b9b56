"""A whole sweep: check, share, run, resume and report."""
