"""`python -m reticent`, which is how launchers such as torchrun start it."""

from reticent.cli.main import main

main()
