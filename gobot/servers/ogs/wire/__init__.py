"""The OGS protocol: the websocket, REST, the payloads and their translation."""
