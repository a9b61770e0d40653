"""Transcripts of the traffic with OGS, which an operator can send with a bug report."""
