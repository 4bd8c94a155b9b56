"""From conf/ and overrides to jobs. The only user of Hydra."""
