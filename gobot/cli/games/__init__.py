"""`gobot games`, which reads the stored games."""
