import numpy as np
import pytest

pytestmark = pytest.mark.gpu


@pytest.fixture
def gemmdock():
    return pytest.importorskip("gemmdock")


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("needs a GPU")
    return module


@pytest.fixture
def cupy():
    module = pytest.importorskip("cupy")
    if not module.is_available():
        pytest.skip("needs a GPU")
    return module


def integers(*shape):
    return np.random.default_rng(shape).integers(-8, 9, shape).astype(np.float32)


OPERANDS = [
    (integers(300, 200), integers(500, 200).T),
    (integers(1024, 2048).T, integers(1024, 1536)),
    (integers(2, 1, 65, 33), integers(3, 33, 17)),
    (integers(70), integers(70, 9)),
    (integers(70), integers(70)),
    (integers(6, 0), integers(0, 7)),
]


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_multiplies_tensors(gemmdock, torch, device):
    for a, b in OPERANDS:
        result = gemmdock.matmul(torch.from_numpy(a).to(device), torch.from_numpy(b).to(device))
        assert result.device.type == device
        assert np.array_equal(result.cpu().numpy(), a @ b)


def test_multiplies_cupy_arrays(gemmdock, cupy):
    for a, b in OPERANDS:
        assert np.array_equal(gemmdock.matmul(cupy.asarray(a), cupy.asarray(b)).get(), a @ b)


def test_multiplies_complex_tensors_and_their_adjoints(gemmdock, torch, cupy):
    a = integers(3, 200, 300) + 1j * integers(200, 300)
    adjoint = a.conj().swapaxes(1, 2)
    x = torch.from_numpy(a).cuda()
    assert np.array_equal(gemmdock.matmul(x.mH, x).cpu().numpy(), adjoint @ a)
    assert np.array_equal(gemmdock.matmul(x[0, 0].conj(), x.mH).cpu().numpy(), a[0, 0].conj() @ adjoint)
    assert np.array_equal(gemmdock.matmul(cupy.asarray(a), cupy.asarray(adjoint)).get(), a @ adjoint)
    with pytest.raises(ValueError, match="a is lazily conjugated"):
        gemmdock.matmul(x.conj(), x.mT)


def test_is_ordered_on_the_current_torch_stream(gemmdock, torch):
    a = torch.zeros(512, 512, device="cuda")
    gemmdock.matmul(a, a)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        a.fill_(2)
        assert bool((gemmdock.matmul(a, a) == 2048).all())


def test_is_captured_from_the_current_cupy_stream(gemmdock, cupy):
    a, out = cupy.asarray(integers(64, 64)), cupy.zeros((64, 64), np.float32)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        gemmdock.matmul(a, a, out=out)
        graph = stream.end_capture()
        assert not out.get().any()
        graph.launch(stream)
        assert np.array_equal(out.get(), a.get() @ a.get())


def test_replays_in_a_torch_graph(gemmdock, torch):
    a = torch.ones(1024, 1024, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = gemmdock.matmul(a, a.T)
    a.fill_(2)
    graph.replay()
    assert bool((result == 4096).all())


def test_keeps_autograd_honest(gemmdock, torch):
    weight = torch.ones(4, 4, device="cuda", requires_grad=True)
    with pytest.raises(ValueError, match="a requires a gradient"):
        gemmdock.matmul(weight, weight)
    saved = torch.ones(4, 4, device="cuda")
    loss = (weight * saved).sum()
    with torch.no_grad():
        gemmdock.matmul(weight, weight, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_names_mixed_devices_libraries_and_types(gemmdock, torch, cupy):
    tensor = torch.ones(4, 4, device="cuda")
    with pytest.raises(ValueError, match="a is on cuda:0, but b is on cpu"):
        gemmdock.matmul(tensor, tensor.cpu())
    with pytest.raises(TypeError, match="a is a torch array, but b is a cupy array"):
        gemmdock.matmul(tensor, cupy.asarray(integers(4, 4)))
    with pytest.raises(TypeError, match=r"b has the type torch\.float16"):
        gemmdock.matmul(tensor, tensor.half())
