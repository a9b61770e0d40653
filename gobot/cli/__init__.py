"""The commands: they load the settings and wire the parts together."""
