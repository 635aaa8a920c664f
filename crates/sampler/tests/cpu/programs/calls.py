"""Calls, returns and yields faster than its frames can be read."""

import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def nested(depth):
    yield from nested(depth - 1) if depth else range(1000)


def churn():
    while time.process_time() < 0.5:
        fibonacci(17)
        sorted(nested(5), key=lambda number: -number)


churn()
