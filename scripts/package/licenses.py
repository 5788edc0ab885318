"""Copies the licences of what the portable packages hold into a folder. Run it with the toolchain's Python."""

import json
import shutil
import sys
from importlib.metadata import files
from pathlib import Path

CONDA_PACKAGES = ("cli11", "fmt", "libboost-headers", "nlohmann_json", "yaml-cpp-static")
PYTHON_PACKAGES = ("nanobind", "scipy-openblas32")


def main(folder: Path) -> None:
    prefix = Path(sys.prefix)
    for name in CONDA_PACKAGES:
        (record,) = prefix.glob(f"conda-meta/{name}-[0-9]*.json")
        package = Path(json.loads(record.read_text())["extracted_package_dir"])
        shutil.copytree(package / "info/licenses", folder / name, dirs_exist_ok=True)
    shutil.copytree(prefix / "share/licenses/libstdc++", folder / "libstdc++", dirs_exist_ok=True)
    for name in PYTHON_PACKAGES:
        (licence,) = (file for file in files(name) or () if file.name.startswith("LICENSE"))
        (folder / name).mkdir(exist_ok=True)
        shutil.copy(licence.locate(), folder / name)
    # nanobind holds this library, whose licence is the comment at the top of its header.
    (header,) = (file for file in files("nanobind") or () if file.name == "robin_map.h")
    (folder / "nanobind/LICENSE.robin_map").write_text(header.read_text().partition("#ifndef")[0])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
