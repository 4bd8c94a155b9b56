"""`python -m lvsgls`."""

from lvsgls.cli.main import main

raise SystemExit(main())
