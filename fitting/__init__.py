"""Programs that fit the numbers which ship in the package. The Makefile runs them."""
