"""The `aprilcam` command."""
