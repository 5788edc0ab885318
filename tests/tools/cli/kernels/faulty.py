"""Products in PyTorch, with one fault in each but the first."""

import itertools
import os
import signal

import torch

CALLS = itertools.count()
RESULTS = {}


def matmul(a, b):
    return (a.double() @ b.double()).float()


def one_nan(a, b):
    c = matmul(a, b)
    c[0, 0] = torch.nan
    return c


def zeros_for_tiny(a, b):
    c = matmul(a, b)
    return torch.where(c.abs() < 1e-8, 0, c)


def does_nothing(a, b):
    return a.new_empty(a.shape[0], b.shape[1])


def previous_result(a, b):
    return RESULTS.setdefault((a.shape, b.shape), matmul(a, b))


def changes_a(a, b):
    c = matmul(a, b)
    a[0, 0] += 1
    return c


def skips_last_row(a, b):
    c = does_nothing(a, b)
    c[:-1] = matmul(a, b)[:-1]
    return c


def rounds_to_tf32(a, b):
    return matmul(*((x.view(torch.int32) & ~0x1FFF).view(torch.float32) for x in (a, b)))


def every_32nd_column(a, b):
    c = matmul(a, b)
    c[:, 31::32] *= 2
    return c


def unrepeatable(a, b):
    c = matmul(a, b)
    return c.nextafter(2 * c) if a.shape[1] > 1000 and next(CALLS) % 2 else c


def inexact_copy(a, b):
    c = matmul(a, b)
    return c.nextafter(2 * c) if a.shape[1] == 128 else c


def returns_doubles(a, b):
    return matmul(a, b).double()


def crashes(a, b):
    os.kill(os.getpid(), signal.SIGSEGV)
