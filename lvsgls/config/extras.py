"""What to install for a launcher that Hydra cannot find."""

_EXTRAS = {"joblib": "joblib", "submitit_slurm": "slurm", "submitit_local": "slurm"}


def install_hint(error: Exception) -> str | None:
    """The message for Hydra's error, if a missing extra caused it."""
    group, _, name = (getattr(error, "missing_cfg_file", None) or "").rpartition("/")
    if group == "hydra/launcher" and name in _EXTRAS:
        return f"This launcher needs the {_EXTRAS[name]} extra: pip install '.[{_EXTRAS[name]}]'"
    return None
