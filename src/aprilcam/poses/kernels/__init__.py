"""Each frame's arithmetic, a tag at a time: numpy's calls would cost more than their work."""
