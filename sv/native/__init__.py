"""Numba kernels: how they are written (simd, fft, matmul), compiled (compiler) and loaded without Numba (loader)."""
