"""Configs, shape lists and .npy files as people save them, and gemmdock multiply."""

import io
import json
import resource
import signal
import subprocess

import numpy as np
import pytest

CLEAN = "class,transa,m,n,k,batch\nsmall,T,4096,2,3,1\nwide,N,5,6,7,8\n"


@pytest.fixture
def shapes_of(report):
    return lambda *arguments: [(row["class"], row["shape"]) for row in report("explain", *arguments)["results"]]


def test_shape_lists_as_people_save_them(shapes_of, write):
    forms = [
        CLEAN,
        CLEAN.replace(",", ";").replace("4096", "4096,0"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        'My "shapes, 2025\nsep=,\n\n' + CLEAN.replace("\nw", "\n,,,,,\n\n# a remark\nw").rstrip(),
        CLEAN.replace("4096", ' " 4096.0" ').replace(",T,", ", true ,"),
        'K,Batch Count,Note,N,M,Trans_A,Class\n3,,"two\nlines, quoted",2,4_096,t,small\n7,8,,6,5,n,wide\n',
        CLEAN + "Total,,4101,8,10,9\n",
        CLEAN.replace("wide", CLEAN.split()[0] + "\nwide"),
    ]
    for form in forms:
        expected = [("small", "4096x2x3,TN"), ("wide", "5x6x7x8")]
        assert shapes_of("--shapes", write("my shapés.csv", form)) == expected, form


def test_a_class_keeps_its_quotation_marks_and_letters_in_every_encoding(shapes_of, write):
    cells = {'"say ""hi"", twice"': 'say "hi", twice', '27" wide': '27" wide', "a\\n\\": "a\\n\\", "é 行 🙂": "é 行 🙂"}
    text = "m,n,k,class\n" + "".join(f"1,1,1,{cell}\n" for cell in cells)
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        for mark in ("", "\ufeff"):
            shapes = shapes_of("--shapes", write("s.csv", (mark + text).encode(encoding)))
            assert [label for label, _ in shapes] == list(cells.values())
    assert shapes_of("--shapes", write("s.csv", "m,n,k,note\n1,2,3,é".encode("latin-1"))) == [("", "1x2x3")]


@pytest.fixture
def read_list(gemmdock, write):
    """Returns a list's shapes, and the messages about it."""

    def read(content):
        process = gemmdock("explain", "--json", "--shapes", write("s.csv", content))
        shapes = [row["shape"] for row in json.loads(process.stdout)["results"]]
        return shapes, [line.removeprefix("gemmdock: ") for line in process.stderr.splitlines()]

    return read


def test_each_ignored_column_and_row_is_named_once(read_list):
    rows = ["a,9,9,9", "My shapes", "class,m,n,k,tranas,owner,unused", "sum,1,2,3,T,me", "#1 layer,4,5,6,T,me"]
    rows += ["# a remark", '"#2 layer",7,8,9,T,me', "Sum,8,10,12", "Total,,,"]
    assert read_list("\n".join(rows)) == (
        ["1x2x3", "7x8x9"],
        [
            's.csv:3: ignored the column "tranas"; did you mean "transa"?',
            's.csv:3: ignored the column "owner"',
            's.csv:1: ignored "a,9,9,9", which is above the header',
            's.csv:5: ignored "#1 layer,4,5,6,T,me", as a comment; to read it, put its first field in quotation marks',
            's.csv:8: ignored "Sum,8,10,12", as a row of totals',
            's.csv:9: ignored "Total,,,", as a row of totals',
        ],
    )
    assert read_list(CLEAN)[1] == []
    assert read_list("m,n,k\n1,1,1\n" + "#1,1,1\n" * 150)[1][100:] == ["s.csv: ignored 50 more rows"]


def test_the_transposes_of_other_benchmarks(read_list):
    for header in ("m,n,k,a_t,b_t", "M,N,K,A Transpose,B Transpose"):
        assert read_list(header + "\n1,2,3,1,0\n1,2,3,0,1") == (["1x2x3,TN", "1x2x3,NT"], [])
    orders = ["column column column", "row column column", "row column column", "column row column", "row column row"]
    rows = [f"gemm,4,5,6,{','.join('f16:' + word for word in order.split())},2\n" for order in orders]
    assert read_list("OperationKind,m,n,k,A,B,C,batch_count\n" + "".join(rows)) == (
        ["4x5x6x2", "4x5x6x2,TN", "4x5x6x2,NT", "4x5x6x2,NT,layout=row"],
        [
            's.csv:1: ignored the column "OperationKind"',
            's.csv:1: element types such as "f16" are read as float32',
            "s.csv: merged 5 rows into 4 problems",
        ],
    )
    assert read_list("m,n,k,A\n1,2,3,weights") == (["1x2x3"], ['s.csv:1: ignored the column "A"'])


def test_a_call_log_of_any_length_gives_each_problem_once(read_list):
    header = "transa,transb,m,n,k,batch,count,function,served_by,reason,recomputed_share,log_version\n"
    rows = "".join(f"T,N,{m},2,3,1,5,cublasSgemm_v2,a/{'b' * 1000},,,1\n" for m in range(1, 21))
    assert read_list(header + rows * 1700) == (
        [f"{m}x2x3,TN" for m in range(1, 21)],
        ["s.csv: merged 34000 rows into 20 problems"],
    )


def test_rows_that_span_the_readers_blocks(read_list):
    text = "m,n,k,note\r\n" + "".join(f'{m},1,1,"' + "\u0a41\u4100 \r\n" * 50_000 + '"\r\n' for m in range(1, 6))
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        assert read_list(text.encode(encoding))[0] == [f"{m}x1x1" for m in range(1, 6)]


def test_unclear_shape_lists_are_refused_with_their_line(gemmdock, write):
    for content, message in {
        "": "s.csv:1: no header",
        "64,64,64\n": "s.csv:1: no header",
        "m,n,k\n": "no rows",
        "class,m,n,k\nsum,1,2,x": 's.csv:2: k is "x"',
        "class,m,n,k\n#1 layer,1,2,3": 'no rows; s.csv:2: ignored "#1 layer',
        "./rocblas-bench -f gemm -r f32_r --transposeA N --transposeB T -m 4 -n 5 -k 6\n" * 2: "a rocBLAS log",
        '- { rocblas_function: "rocblas_sgemm", transA: "N", M: 4, N: 5, K: 6 }\n' * 2: "a rocBLAS log",
        "rocblas_create_handle\nrocblas_sgemm,N,N,4,5,6,1\n": "a rocBLAS log",
        "m,n,k\n" + "1,1,1" * 7_000_000: "larger than the limit of 32",
        "m,n,k,M\n1,1,1,1": "s.csv:1: two columns are named m",
        "m,n,k\n\n1,2\n": "s.csv:3: the row ends before its k",
        "m,n,k\n4,096,2,3\n": "s.csv:2: 4 fields",
        "m;n;k\n1.000;2;3\n": "thousands separator",
        "m,n,k\n1,,3\n": 's.csv:2: n is ""',
        "m,n,k\n1,2.5,3\n": 'n is "2.5"',
        "m,n,k,transa\n1,2,3,X\n": 'transa is "X"',
        'm,n,k\n1,2,"3\n': "never closed",
        "m,n,k\n" + "1,1,1\n" * 250_001: "limit of 250000 problems",
    }.items():
        assert message in gemmdock("explain", "--shapes", write("s.csv", content), status=2).stderr


def test_config_sweeps_files_and_yaml_as_people_write_it(shapes_of, write):
    write("sub/list.csv", "m,n,k\n1,2,3\n")
    config = """
problems:
  - &base {m: "1e3", n: 4_096, k: 0100, transa: t, transb: N}
  - {<<: *base, transa: n, transb: true, class: merged}
  - {size: {from: 2, to: 8, factor: 2}, k: 1}
  - {m: [1, 2], n: 1, k: {from: 1, to: 4, step: 3}}
  - {file: list.csv, beta: 1, data: relu}
  - 5x6x7,TT
"""
    expected = ["1000x4096x100,TN", "1000x4096x100,NT", "2x2x1", "4x4x1", "8x8x1", "1x1x1", "1x1x4", "2x1x1", "2x1x4"]
    expected += ["1x2x3,beta=1,data=relu", "5x6x7,TT"]
    for form in (config, config.replace("\n", "\r\n").encode("utf-8-sig"), config.encode("utf-16")):
        assert [shape for _, shape in shapes_of(write("sub/c.yaml", form))] == expected


def test_flags_override_the_config(shapes_of, write):
    config = write("c.yaml", "data: [relu, sparse]\nseed: 3\nproblems: [4]")
    assert [shape for _, shape in shapes_of(config)] == ["4x4x4,data=relu,seed=3", "4x4x4,data=sparse,seed=3"]
    assert shapes_of(config, "--data=gram", "--seed=0") == [("", "4x4x4,data=gram")]
    assert shapes_of(config, "--shape=2,data=normal") == [("", "2x2x2,seed=3")]


def test_random_shapes_are_seeded_and_log_uniform(report):
    first, again, other = (report("explain", "--random=400", f"--seed={seed}")["results"] for seed in (1, 1, 2))
    assert first == again
    assert [row["m"] for row in first] != [row["m"] for row in other]
    exponents = np.log2([row[key] for row in first for key in "mnk"])
    assert 0 <= exponents.min() < 0.5
    assert 13.5 < exponents.max() <= 14
    assert abs(exponents.mean() - 7) < 0.4
    assert len({(row["transa"], row["transb"]) for row in first}) == 4


def test_bad_configs_give_file_line_and_cause(gemmdock, write):
    for content, message in {
        "problems:\n  - {m: 1, n: 1, k: 1, tranas: T}": 'c.yaml:2: unknown key "tranas"; did you mean "transa"?',
        "problems:\n  - m: 1\n    n: 1\n    k: -3": 'c.yaml:4: k is "-3"',
        "problems:\n  - {m: 1, n: 1}": "c.yaml:2:",
        "problems:\n  - {size: 8, lda: 2}": "c.yaml:2: lda is 2",
        "problems:\n  - file: gone.csv": "c.yaml:2: there is no file",
        "problems: []": "c.yaml:1: problems is empty",
        "problems:\n  - size: {from: 1, to: 1e11, step: 1}": "limit of 250000",
        "problems:\n  - {m: &r {from: 1, to: 1000, step: 1}, n: *r, k: *r}": "limit of 250000",
        "\nplugins: [auto, openblass]": 'c.yaml:2: unknown plugin "openblass"',
        "timing: {mode: hot}": "c.yaml:1:",
        "seed: 1\nseed: 2": "c.yaml:2:",
    }.items():
        assert message in gemmdock("run", write("c.yaml", content), status=2).stderr, content


def test_the_schema_has_the_keys_that_the_program_takes(gemmdock, write, source):
    schema = json.loads((source / "configs/config.schema.json").read_text())
    for content, node in (
        ("zz: 1", schema),
        ("problems: {zz: 1}", schema["$defs"]["problem"]),
        ("select: {zz: 1}", schema["$defs"]["rule"]),
        *((f"{key}: {{zz: 1}}", schema["properties"][key]) for key in ("jit", "timing", "output")),
    ):
        valid = gemmdock("run", write("c.yaml", content), status=2).stderr.split("Valid: ")[1]
        assert set(valid.strip().split(", ")) == set(node["properties"])


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def integers(*shape, dtype="<f4", order="C"):
    return np.random.default_rng(len(shape)).integers(0, 9, shape).astype(dtype, order=order)


@pytest.fixture
def multiply(gemmdock, write, tmp_path):
    def run_multiply(a, b, *arguments, **options):
        files = [write(name, x if isinstance(x, bytes) else npy(x)) for name, x in (("à a.npy", a), ("b.npy", b))]
        process = gemmdock("multiply", *files, "-o", "c.npy", *arguments, **options)
        return process.stderr if process.returncode != 0 else np.load(tmp_path / "c.npy")

    return run_multiply


def test_multiply_agrees_with_numpy(multiply):
    pairs = [((5, 3), (3, 4)), ((1, 3), (3, 1)), ((5, 1), (1, 4)), ((3,), (3, 4)), ((5, 3), (3,)), ((3,), (3,))]
    pairs += [((2, 5, 3), (2, 3, 4)), ((2, 3, 5, 3), (3, 4)), ((5, 3), (1, 2, 3, 4)), ((2, 5, 3), (3,))]
    pairs += [((0, 3), (3, 4)), ((5, 0), (0, 4)), ((0, 5, 3), (3, 4))]
    for shape_a, shape_b in pairs:
        for order_a, order_b, dtype in (("C", "C", "<f4"), ("F", "C", ">f4"), ("F", "F", "<f4")):
            a, b = integers(*shape_a, dtype=dtype, order=order_a), integers(*shape_b, order=order_b)
            np.testing.assert_array_equal(multiply(a, b), a.astype("<f4") @ b, strict=True)


def test_multiply_reads_every_version_and_converts_only_on_request(multiply):
    a, b = integers(5, 3), integers(3, 4)
    for version in ((1, 0), (2, 0), (3, 0)):
        np.testing.assert_array_equal(multiply(npy(a, version), b), a @ b)
    for written in (b"(5L,3L),}", b"( 5,3,) }"):  # By Python 2, and by other languages.
        np.testing.assert_array_equal(multiply(npy(a).replace(b"(5, 3), }", written), b), a @ b)
    for dtype in ("<f8", ">f8", "<f2", "i1", ">i2", "<i4", "<i8", "u1", "<u8", "bool"):
        other = (a if dtype[-2] == "u" else a - 4).astype(dtype)
        assert f"{np.dtype(dtype).name}, not float32" in multiply(other, b, status=2)
        np.testing.assert_array_equal(multiply(other, b, "--convert"), other.astype("f4") @ b)


def test_multiply_with_transposes_and_scalars(multiply, write):
    a, b = integers(3, 5), integers(4, 3)
    for order in "CF":
        c = integers(5, 4, order=order)
        options = ["--transa", "--transb", "--alpha=2", "--beta=-3", "--add", write("c.npy", npy(c))]
        np.testing.assert_array_equal(multiply(a, b, *options), 2 * a.T @ b.T - 3 * c)


def test_multiply_takes_complex_files(multiply, write, broken):
    a, b = integers(2, 3, 5) * 1j + integers(3, 5), integers(4, 3) - 2j * integers(3)
    for order, dtype in (("C", "<c8"), ("F", ">c8")):
        c = (integers(2, 5, 4) * (1 - 1j)).astype(dtype, order=order)
        options = [
            "--transa",
            "--conja",
            "--transb",
            "--alpha-imag=2",
            "--beta-imag=-3",
            "--add",
            write("c.npy", npy(c)),
        ]
        expected = (1 + 2j) * a.conj().swapaxes(1, 2) @ b.T + (1 - 3j) * c
        result = multiply(a.astype(dtype, order=order), b.astype("c8", order=order), *options)
        np.testing.assert_array_equal(result, expected.astype("c8"), strict=True)
    real = integers(3, 5)
    assert "complex128, not complex64" in multiply(b.astype("c16"), real, status=2)
    assert "b.npy is real" in multiply(b, real, status=2)
    np.testing.assert_array_equal(multiply(b.astype("c16"), real, "--convert"), b @ real, strict=True)
    assert "wrong result" in multiply(b, real, "--convert", "--plugin", broken("adds_one"), status=1)


def test_multiply_uses_the_plugin_setting_and_not_the_list_to_measure(report, write):
    config = write("c.yaml", "plugin: cpu_simd/portable\nplugins: [openblas, auto]")
    a = write("a.npy", npy(integers(4, 4)))
    assert report("multiply", a, a, "-o", "c.npy", "--config", config)["variant"] == "cpu_simd/portable"


def test_a_failed_multiply_keeps_the_old_output(multiply, write, tmp_path, broken):
    a, b = integers(5, 3), integers(3, 4)
    write("c.npy", "old")
    for bad, message in (
        (npy(a)[:-1], "cut short"),
        (npy(a)[:20], "cut short"),
        (npy(a) + npy(a), "follow the array"),
        (b"", "not a .npy"),
        (b"PK\3\4", ".npz"),
        (npy(a).replace(b"(5, 3)", b"(5, x)"), "damaged"),
        (npy(a).replace(b"(5, 3), }" + b" " * 20, b"(9999999999, 9999999999), }  "), "limit"),
        (np.zeros((5, 3), "f4,f4"), "a record"),
        (a.astype("U1"), "no real number"),
        (np.array(1, "f4"), "single number"),
        (np.full((5, 3), 1e300), "too large for float32"),
        (integers(5, 2), "2 columns, but the second has 3 rows"),
    ):
        assert message in multiply(bad, b, "--convert", status=2)
    assert "batches" in multiply(integers(2, 5, 3), integers(3, 3, 4), status=2)
    assert "wrong result" in multiply(a, b, "--plugin", broken("adds_one"), status=1)
    assert multiply(a, b, "--plugin", broken("fails_halfway"), status=3)
    multiply(a, b, "--plugin", broken("crashes"), status=-signal.SIGSEGV)
    assert (tmp_path / "c.npy").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.npy", "c.npy", "à a.npy"]


def test_a_write_that_fails_leaves_nothing(write, build, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = [build / "bin/gemmdock", "multiply", write("a.npy", npy(integers(64, 64))), "a.npy", "-o", "c.npy"]
    process = subprocess.run(
        [*command, "--device=cpu"], cwd=tmp_path, preexec_fn=limit_file_size, capture_output=True, check=False
    )
    assert process.returncode == 3
    assert b"c.npy: cannot write" in process.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]


@pytest.mark.parametrize("mebibytes", [195, 300, 450])
def test_validation_ends_under_a_limit_on_memory(write, build, tmp_path, mebibytes):
    files = [write(name, npy(integers(*shape))) for name, shape in (("a.npy", (5000, 8)), ("b.npy", (8, 5000)))]
    process = subprocess.run(
        [build / "bin/gemmdock", "multiply", *files, "-o", "c.npy", "--device=cpu"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2),
        capture_output=True,
        timeout=120,
        check=False,
    )
    assert (tmp_path / "c.npy").exists() == (process.returncode == 0)
    assert process.returncode == 0 or (process.returncode == 3 and b"memory" in process.stderr), process.stderr
