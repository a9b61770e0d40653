"""Both ends of the control socket that `gobot ctl` uses."""
