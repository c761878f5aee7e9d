"""What is kept on disk: blobs, run folders, mounts and secrets."""
