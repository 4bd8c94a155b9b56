# Several jobs at once on this machine, with the cores divided among them. Needs the joblib extra.
defaults:
  - joblib
n_jobs: 2
