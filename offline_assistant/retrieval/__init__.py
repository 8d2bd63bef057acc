"""Extract, chunk, embed, index, search and cite."""
