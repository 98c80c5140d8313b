"""Removes or moves one of a recorder's files while it runs, and knows what must follow."""

import shutil


class Displacement:
    def __init__(self, lab, path, removes):
        """A removed file is kept open, so that its samples can still be counted."""
        self.removes = removes
        self.path = lab.dir / ("removed" if removes else "moved")
        self.file = open(path, "rb")
        if removes:
            path.unlink()
        else:
            path.rename(self.path)

    def rescue(self):
        """Returns a path to all that the recorder wrote to the file. Call it after the run."""
        with self.file:
            if self.removes:
                with open(self.path, "wb") as copy:
                    shutil.copyfileobj(self.file, copy)
        return self.path
