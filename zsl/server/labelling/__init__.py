"""The labelling page: its images, its journal, its session and its routes."""
