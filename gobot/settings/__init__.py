"""The YAML file, read into typed models."""
