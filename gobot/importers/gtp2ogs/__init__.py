"""The settings of gtp2ogs 9, the bridge that OGS publishes for GTP engines."""
