"""`python -m lvsgls`."""

from lvsgls.cli.console import console

raise SystemExit(console())
