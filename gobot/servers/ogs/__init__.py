"""The client for online-go.com."""
