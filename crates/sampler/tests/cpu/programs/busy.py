"""Splits its time 75 to 25, in a thread of a forked child."""

import os
import threading
import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def major():
    burn(0.15)


def minor():
    burn(0.05)


def work():
    for _ in range(5):
        major()
        minor()


if os.fork() == 0:
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
else:
    os.wait()
