"""cmake/gemmdock_embed.cmake."""

import re


def test_each_kind_of_target_is_described(run, source, tmp_path):
    names = ["k.80.ptx", "k.90a.cubin", "k.100f.ptx", "k.100f.cubin", "k.100x.ptx"]
    for name in names:
        (tmp_path / name).write_text("code")

    def embed(names, status=0):
        images = ";".join(str(tmp_path / name) for name in names)
        return run(
            "cmake", f"-DIMAGES={images}", "-DSOURCE=k.c", "-P", source / "cmake/gemmdock_embed.cmake", status=status
        )

    embed(names[:-1])
    described = re.findall(r"GEMMDOCK_IMAGE_(\w+, \d+, \d)", (tmp_path / "k.c").read_text())
    assert described == ["PTX, 80, 0", "CUBIN, 90, 1", "PTX, 100, 0", "CUBIN, 100, 0"]
    assert "100f" in embed(names, status=1).stderr
