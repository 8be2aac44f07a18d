"""Run folders: what a run stores, and how it resumes."""
