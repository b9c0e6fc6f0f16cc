"""Where the work runs: the device, the thread pool, and the inner loops for Numba (`cpu`) and CuPy (`cuda`)."""
