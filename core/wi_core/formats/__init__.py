"""Files to entries and back. One module knows each format; `detect` tells them apart."""
