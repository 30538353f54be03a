"""Files to entries and back. One module knows each format; `detect` tells them apart."""

import os

PathLike = str | os.PathLike[str]
