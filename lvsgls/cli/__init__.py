"""The command line. The only user of Hydra and OmegaConf."""
