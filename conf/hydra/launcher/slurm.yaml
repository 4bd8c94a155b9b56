# One SLURM array task for each job. Needs the slurm extra. Set hydra.launcher.partition and so on as needed.
defaults:
  - submitit_slurm
cpus_per_task: 4
mem_gb: 16
timeout_min: 120
array_parallelism: 32
