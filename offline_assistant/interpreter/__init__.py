"""Confined Jupyter kernels."""
