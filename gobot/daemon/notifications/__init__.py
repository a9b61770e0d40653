"""Alerts and the weekly digest, sent to `notify.urls`."""
