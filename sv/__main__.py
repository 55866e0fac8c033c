"""`python -m sv` is the program `sv`."""

from sv.cli.main import main

main()
