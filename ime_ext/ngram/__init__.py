"""Kernels of back-off n-gram models: lookups, residuals, ARPA and segmentation."""
