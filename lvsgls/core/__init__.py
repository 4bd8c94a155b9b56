"""What every layer uses: errors, settings, parts, threads, kernels and algebra."""
