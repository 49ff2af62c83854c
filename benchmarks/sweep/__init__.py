"""Every function through every interface, on tables of many shapes: a map of what is slow."""
