"""The Model seam and its llama.cpp backend."""
