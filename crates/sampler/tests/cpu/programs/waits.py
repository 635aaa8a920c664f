"""Waits for input below a generator, a constructor and a callback from C."""

import ctypes
import os


def compare(_left, _right):
    os.read(0, 1)  # in compare
    return 0


class Sorter:
    def __init__(self):
        callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
        pair = (ctypes.c_char * 2)()
        ctypes.CDLL(None).qsort(pair, 2, 1, callback)  # in __init__


def 生成():
    yield Sorter()  # in 生成


def größe():
    for _ in range(2):
        try:
            return list(生成())  # in größe
        finally:
            pass


größe()  # in <module>
