"""One module for each command: open the inputs, run, judge, and write the folder."""
