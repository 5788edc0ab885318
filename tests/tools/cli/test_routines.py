"""Complex GEMM and the other level 3 routines in the program, and the checks of epilogues and shared operands."""

import csv
import shlex
import shutil

import pytest

ROUTINES = ["cgemm", "ssyrk", "ssyrkx", "ssyr2k", "cherk", "ssymm", "strmm", "strsm", "ctrsm"]


@pytest.fixture
def mock(build):
    return lambda variant: f"{build}/tests/tools/cli/broken_routines.so/{variant}"


@pytest.fixture
def check(report, mock):
    """Expects the good variant to pass the group, and each other one to fail it with its cause."""

    def run_check(group, causes, **options):
        variants = map(mock, ["good", *causes])
        good, *bad = report("check", *variants, "--quick", "--random=0", "--only", group, status=1, **options)[
            "results"
        ]
        assert (good["conforms"], good["passed"] > 5) == (True, True), good
        for cause, result in zip(causes.values(), bad, strict=True):
            assert any(cause in f"{failure['shape']}: {failure['cause']}" for failure in result["failures"]), result
        return bad

    return run_check


def test_check_finds_faults_in_complex_products(check):
    check("complex", {"three_products": "nearly_real", "no_conjugate": "wrong values", "real_alpha": "alpha_imag"})


def test_check_finds_faults_in_triangles(check, gemmdock):
    causes = {
        "fills_c": "writes the other triangle of C",
        "reads_other_triangle": "routine=symm: writes NaN",
        "reads_unit_diagonal": "diag=unit",
        "complex_diagonal": "leaves an imaginary part on the diagonal",
        "one_of_two_products": "routine=syr2k",
        "unsafe_in_place": "in_place=true",
    }
    failure = check("routines", causes)[0]["failures"][0]
    assert failure["smallest_shape"] == "2x2x1,routine=syrk"
    assert "other triangle" in gemmdock(*shlex.split(failure["command"])[1:], status=1).stdout


def test_check_finds_faults_in_solves(check):
    causes = {
        "inverts_blocks": "data=ill_conditioned",
        "sloppy_solve": "breaks the promise of the fp32 class: its backward error",
        "lifts_tiny_pivot": "data=graded",
        "skips_zero_pivot": "data=singular: does not solve",
        "reads_unit_diagonal": "writes NaN",
    }
    check("solves", causes)


def test_a_hang_on_a_singular_triangle_is_a_failure(measure, mock):
    plugins = f"--plugin={mock('hangs_if_singular')},{mock('good')}"
    hangs, good = measure("--shape=9,routine=trsm,data=singular", plugins, "--timeout=1", status=1)
    assert ("timed out" in hangs["cause"], good["valid"]) == (True, True)


def test_check_finds_faults_in_epilogues_and_shared_operands(check, fake_gpu):
    check("same_operand", {"mirrors_overlap": "offset_b=1"})
    causes = {"bias_always_by_row": "bias=column", "relu_drops_nan": "data=non_finite"}
    check("epilogue", causes, MOCK_ON_GPU=1, **fake_gpu)


def test_openblas_keeps_every_promise(report):
    (result,) = report("check", "openblas", "--quick", "--only=complex,routines,solves")["results"]
    assert (result["conforms"], result["passed"] > 150) == (True, True)


def test_a_plugin_of_real_products_serves_routines_and_is_checked_on_them_on_request(report, measure, broken, mock):
    shape = "--shape=300x20,routine=trsm"
    assert measure(shape, "--plugin", broken("good"))[0]["variant"] == "broken/good"
    assert "does not solve" in measure(shape, "--plugin", broken("drops_a_term"), status=1)[0]["cause"]
    outside, whole = (report("check", x, "--quick", status=1)["cases"] for x in (broken("declines"), mock("declines")))
    assert whole > outside + 150
    assert report("check", broken("good"), "--quick", "--only=complex")["results"][0]["passed"] > 10


def test_every_routine_runs_from_a_config_into_every_output(measure, report, write, tmp_path):
    config = (
        f"problems: [16, {{routine: {ROUTINES}, size: 40, class: all}}, {{shape: 40x9, routine: trsm, side: [L, R]}}]"
    )
    rows = measure(write("c.yaml", config), "--csv=r.csv", "--html=r.html", "--save=r.json")
    assert {row["status"] for row in rows} == {"ok"}
    assert [(row["variant"] == "openblas/sgemm", row["speedup"]) for row in rows[1::2]] == [(True, 1)] * 12
    work = [row["tflops"] * row["seconds"] * 1e12 / 40**3 for row in rows[2:20:2]]
    assert work == pytest.approx([8, 1, 1, 2, 4, 2, 1, 1, 4])
    table = list(csv.DictReader((tmp_path / "r.csv").open()))
    keys = ("routine", "type", "uplo", "side", "diag", "k")
    assert [table[0][key] for key in keys] == ["gemm", "float32", "", "", "", "16"]
    assert [table[-1][key] for key in keys] == ["trsm", "float32", "lower", "right", "nonunit", "9"]
    assert "<td>herk</td><td>complex64</td>" in (tmp_path / "r.html").read_text()

    shapes = [row["shape"] for row in rows[::2]]
    assert [row["shape"] for row in report("explain", "--shapes=r.csv")["results"][::2]] == shapes
    assert [row["shape"] for row in report("compare", "r.json", "r.json/openblas")["results"]] == shapes


def test_shapes_are_read_as_people_type_them(report, write):
    for typed, shape in (
        ("8,cn", "8x8x8,TN"),
        ("8,CN,type=Complex64,alpha_imag=2", "8x8x8,CN,type=complex64,alpha_imag=2"),
        ("8x3,routine=CHERK,c,uplo=U", "8x8x3,C,routine=herk,uplo=upper"),
        ("8x3,routine=ctrsm,side=R,diag=u", "8x3x3,routine=trsm,type=complex64,side=right,diag=unit"),
    ):
        assert report("explain", "--shape", typed)["results"][0]["shape"] == shape
    shapes = write("s.csv", "Routine;Side;Uplo;m;n;k\nstrsm;R;U;8;3;\nsyrk;R;L;;8;3\n;L;U;4;5;6\n")
    assert [row["shape"] for row in report("explain", "--shapes", shapes)["results"]] == [
        "8x3x3,routine=trsm,uplo=upper,side=right",
        "8x8x3,routine=syrk",
        "4x5x6",
    ]


def test_a_list_whose_type_column_means_something_else_still_opens(gemmdock, write):
    process = gemmdock("explain", "--shapes", write("s.csv", "type,m,n,k\nattention,4,5,6\n"))
    assert process.stdout.startswith("4x5x6 gets")
    assert 'column "type": type is "attention"' in process.stderr
    typo = write("s.csv", "routine,side,m,n\ntrsm,rigth,4,5\n")
    assert 's.csv:2: side is "rigth"' in gemmdock("explain", "--shapes", typo, status=2).stderr


def test_a_call_log_gives_its_routines(report, source):
    results = report("explain", "--shapes", source / "tests/compatibility/v2/calls.csv")["results"]
    assert [row["shape"] for row in results] == [
        "64x48x32,CN,type=complex64",
        "96x96x32,C,routine=herk,uplo=upper",
        "768x512x64x2,TN",
        "40x300x300,T,routine=trsm,side=right,diag=unit",
    ]


def test_a_key_that_does_not_fit_the_routine_is_named(gemmdock):
    for shape, message in (
        ("8,routine=trsv", "must be one of gemm, syrk"),
        ("8,routine=syrk,type=complex64", "syrk does not take the type complex64"),
        ("8x4x2,routine=syrk", "m is 8 and n is 4"),
        ("8x4x4,routine=trsm", "has the order 8"),
        ("8x4", "gemm needs k"),
        ("8,uplo=lower", "has no uplo"),
        ("8,T,routine=herk", "takes N or C"),
        ("8,routine=trsm,beta=1", "has no beta"),
        ("8,routine=trsm,ldb=9", "no ldb"),
        ("8,alpha_imag=1", "has no complex scalars"),
        ("8,type=complex64,bias=row", "has no bias"),
        ("8,data=graded", "is for trsm"),
    ):
        assert message in gemmdock("run", "--shape", shape, status=2).stderr


def test_tune_stores_records_that_routines_and_epilogues_then_use(report, build, write, tmp_path):
    shutil.copy(build / "tests/tools/cli/broken.so", tmp_path)
    options = ["--plugin-folder=.", "--tuning-file=t.json", "--accuracy=strict"]
    measuring = [write("slow.yaml", "select: [{use: broken/slow}]"), "--time=0", "--min-samples=30", "--mode=warm"]
    shapes = ["--shape=20,type=complex64", "--shape=40x40x41,bias=row", "--shape=40x40x42,activation=gelu"]
    results = report("tune", *shapes, *options, *measuring, "--plugin=broken/good")["results"]
    assert [(row["m"], row["k"], row["stored"]) for row in results] == [(40, k, True) for k in (40, 41, 42)]
    explained = report("explain", *shapes, *options)["results"]
    assert [(row["variant"], "tuning record" in row["reason"]) for row in explained] == [("broken/good", True)] * 3
    assert [step["variant"] for step in explained[0]["steps"] if "product" in step["step"]] == ["broken/good"]
    rows = report("run", *shapes, *options, "--time=0", "--mode=warm", "--plugin=auto")["results"]
    assert [row["variant"] for row in rows] == ["broken/good"] * 3
