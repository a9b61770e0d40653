"""The rig behind `gobot bench servers` and `gobot bench soak`: a real daemon on the practice servers."""
