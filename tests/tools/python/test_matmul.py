import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

gemmdock = pytest.importorskip("gemmdock", reason="the package is built only where nanobind is installed")


def integers(*shape):
    """Products of these are exact in any order."""
    return np.random.default_rng(shape).integers(-8, 9, shape).astype(np.float32)


def product(a, b):
    return np.matmul(a.astype(np.float64), b.astype(np.float64))


SHAPES = [
    ((37, 19), (19, 53)),
    ((19,), (19, 53)),
    ((37, 19), (19,)),
    ((19,), (19,)),
    ((5, 1), (1, 7)),
    ((4, 6, 5), (4, 5, 7)),
    ((4, 6, 5), (5, 7)),
    ((5,), (3, 5, 7)),
    ((2, 3, 6, 5), (5,)),
    ((2, 3, 6, 5), (2, 3, 5, 7)),
    ((2, 1, 6, 5), (3, 5, 7)),
    ((2, 1, 4, 6, 5), (1, 3, 1, 5, 7)),
    ((6, 0), (0, 7)),
    ((0, 5), (5, 7)),
    ((0, 6, 5), (5, 7)),
]


@pytest.mark.parametrize(("a_shape", "b_shape"), SHAPES)
def test_follows_numpy_for_vectors_batches_and_empty_arrays(a_shape, b_shape):
    a, b = integers(*a_shape), integers(*b_shape)
    result = gemmdock.matmul(a, b)
    assert result.dtype == np.float32
    assert result.shape == (a @ b).shape
    assert np.array_equal(result, product(a, b))


VIEWS = {
    "plain": lambda: integers(2, 3, 9, 9)[...],
    "transposed": lambda: integers(2, 3, 9, 9).swapaxes(-1, -2),
    "padded": lambda: integers(2, 3, 12, 14)[..., 1:10, 2:11],
    "reversed batch": lambda: integers(2, 3, 9, 9)[::-1, ::-1],
    "interleaved batch": lambda: integers(2, 9, 3, 9).swapaxes(1, 2),
}


@pytest.mark.parametrize("a_view", VIEWS)
@pytest.mark.parametrize("out_view", VIEWS)
def test_reads_and_writes_views_in_place(a_view, out_view):
    for make_b in VIEWS.values():
        a, b, out = VIEWS[a_view](), make_b(), VIEWS[out_view]()
        out.base[...] = np.nan
        assert gemmdock.matmul(a, b, out=out) is out
        assert np.array_equal(out, product(a, b))
        assert np.count_nonzero(~np.isnan(out.base)) == out.size


def complex_integers(*shape):
    return integers(*shape) + 1j * integers(2, *shape)[1]


def test_multiplies_complex_arrays_and_their_views():
    for a_shape, b_shape in SHAPES:
        a, b = complex_integers(*a_shape), complex_integers(*b_shape)
        np.testing.assert_array_equal(gemmdock.matmul(a, b), a @ b, strict=True)
    whole = complex_integers(8, 8)
    expected = whole[4:, :4].T @ whole[:4, 4:]
    gemmdock.matmul(whole[4:, :4].T, whole[:4, 4:], out=whole[4:, 4:])
    assert np.array_equal(whole[4:, 4:], expected)
    with pytest.raises(ValueError, match="out overlaps"):
        gemmdock.matmul(whole[:4, 1:5], expected, out=whole[3:7, 4:])


def test_takes_read_only_broadcast_and_strided_vector_inputs():
    a = np.broadcast_to(integers(6, 5), (3, 6, 5))
    b = integers(10)[::2]
    assert np.array_equal(gemmdock.matmul(a, b), product(a, b))


def test_takes_disjoint_blocks_of_one_matrix():
    whole = integers(8, 8)
    expected = product(whole[4:, :4], whole[:4, 4:])
    gemmdock.matmul(whole[4:, :4], whole[:4, 4:], out=whole[4:, 4:])
    assert np.array_equal(whole[4:, 4:], expected)


def test_serves_many_threads():
    def is_right(size):
        a = integers(size, size)
        return np.array_equal(gemmdock.matmul(a, a.T), product(a, a.T))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(100, 140)))


A, B, WHOLE = integers(4, 5), integers(5, 6), integers(8, 8)
BAD_CALLS = [
    (TypeError, "a has the type float64", (A.astype(np.float64), B), {}),
    (TypeError, "b has the type >f4", (A, B.astype(">f4")), {}),
    (TypeError, "out has the type int32", (A, B), {"out": np.zeros((4, 6), np.int32)}),
    (TypeError, "a has the type complex64, but b has float32", (A.astype(np.complex64), B), {}),
    (TypeError, "a has the type complex128", (A.astype(np.complex128), B), {}),
    (TypeError, "b is a builtins.list", (A, B.tolist()), {}),
    (ValueError, r"shapes \(4, 5\) and \(4, 5\): a has 5 columns and b has 4 rows", (A, A), {}),
    (ValueError, "do not broadcast", (integers(2, 4, 5), integers(3, 5, 6)), {}),
    (ValueError, "a scalar", (np.array(1, np.float32), B), {}),
    (ValueError, r"out has shape \(6, 4\).* has \(4, 6\)", (A, B), {"out": integers(6, 4)}),
    (ValueError, r"a has shape \(4, 5\) and element strides \(20, 2\)", (integers(8, 10)[::2, ::2], B), {}),
    (ValueError, r"b has shape .* \(-6, 1\)", (A, B[::-1]), {}),
    (ValueError, "a is not aligned", (np.frombuffer(bytes(81), np.float32, offset=1).reshape(4, 5), B), {}),
    (ValueError, "a is a masked array", (np.ma.masked_less(A, 0), B), {}),
    (ValueError, "out is read-only", (A, B), {"out": np.broadcast_to(integers(4, 6), (4, 6))}),
    (ValueError, "out overlaps", (WHOLE, WHOLE), {"out": WHOLE}),
    (ValueError, "out overlaps", (WHOLE[:4, 1:5], integers(4, 4)), {"out": WHOLE[3:7, 4:]}),
    (ValueError, "accuracy is 'double', not one of strict, fp32, tf32", (A, B), {"accuracy": "double"}),
    (ValueError, "cpu_smid.*cpu_simd", (A, B), {"plugin": "cpu_smid"}),
]


@pytest.mark.parametrize(("error", "message", "operands", "options"), BAD_CALLS)
def test_names_what_is_wrong_and_leaves_out_alone(error, message, operands, options):
    before = np.copy(options.get("out", 0))
    with pytest.raises(error, match=message):
        gemmdock.matmul(*operands, **options)
    assert np.array_equal(options.get("out", 0), before)


def test_lists_plugins_whose_names_and_paths_choose_them():
    plugins = {plugin.name: plugin for plugin in gemmdock.plugins()}
    portable = plugins["cpu_simd"].variants[-1]
    assert portable == gemmdock.Variant("cpu_simd/portable", ("strict", "fp32"), is_baseline=False)
    assert plugins["cpu_simd"].backend == "cpu"
    assert plugins["openblas"].variants[0].is_baseline
    for choice in (portable.name, plugins["cpu_simd"].path):
        assert np.array_equal(gemmdock.matmul(A, B, plugin=choice, accuracy="strict"), product(A, B))


def test_compares_two_plugins():
    (result,) = gemmdock.compare("cpu_simd/portable", "openblas", [(48, 40, 32)], device="cpu")
    assert (result.m, result.n, result.k) == (48, 40, 32)
    assert result.speedup > 0
    assert result.verdict in {"faster", "slower", "same", "unclear"}
    with pytest.raises(ValueError, match="nonesuch"):
        gemmdock.compare("nonesuch", "openblas", [(8, 8, 8)], device="cpu")


def test_compare_names_a_bad_shape():
    for shapes, named in (((8, 8, 8), "holds 8,"), ([(8, 8)], r"\(8, 8\)"), (["512"], "'512'")):
        with pytest.raises(ValueError, match=named):
            gemmdock.compare("cpu_simd", "openblas", shapes)


def test_compare_warns_of_results_from_another_device(source, tmp_path):
    saved = source / "tests/tools/cli/results_v1.json"
    other = tmp_path / "other.json"
    document = json.loads(saved.read_text())
    document["device"]["name"] = "Abacus"
    other.write_text(json.dumps(document))
    with pytest.warns(RuntimeWarning, match="another device.*Abacus"):
        (result,) = gemmdock.compare(saved, other, [(16, 16, 16)])
    assert result.speedup == 1


def test_brings_the_command(run):
    assert gemmdock.__version__ in run(sys.executable, "-m", "gemmdock", "--version").stdout
    run(sys.executable, "-m", "gemmdock", "run", "--shape", "nonsense", status=2)


def test_the_log_lists_products_as_column_major_shapes(run, tmp_path):
    code = "import gemmdock, numpy as n\nfor _ in range(3): gemmdock.matmul(n.ones((5, 7), 'f'), n.ones((7, 9), 'f'))"
    run(sys.executable, "-c", code, GEMMDOCK_LOG="log.csv", GEMMDOCK_DEVICE="cpu", GEMMDOCK_PLUGIN="cpu_simd/portable")
    assert (tmp_path / "log.csv").read_text().splitlines()[1:] == [
        "N,N,9,5,7,1,3,gemmdock_sgemm_ex,cpu_simd/portable,,,1"
    ]


def test_the_example_runs(run, source):
    assert "largest error" in run(sys.executable, source / "examples/python/multiply.py").stdout
