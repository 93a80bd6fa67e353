#pragma once

// Marks a function that the CPU back end and the CUDA kernels share.
#ifdef __CUDACC__
#define SLUICE_HOST_DEVICE __host__ __device__
#else
#define SLUICE_HOST_DEVICE
#endif
