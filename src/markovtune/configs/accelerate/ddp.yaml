# Every rank holds the whole model. The fastest, where it fits.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
