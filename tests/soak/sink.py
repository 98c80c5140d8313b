"""The far end of a pipe, which can be made to stall."""

import os
import threading


class Sink:
    def __init__(self, fifo, copy):
        os.mkfifo(fifo)
        self.flowing = threading.Event()
        self.flowing.set()
        self.thread = threading.Thread(target=self.drain, args=(fifo, copy), daemon=True)
        self.thread.start()

    def drain(self, fifo, copy):
        with open(fifo, "rb", buffering=0) as source, open(copy, "wb") as out:
            while self.flowing.wait() and (piece := source.read(1 << 16)):
                out.write(piece)

    def finish(self):
        self.flowing.set()
        self.thread.join()
