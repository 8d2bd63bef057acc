#!/usr/bin/env python3
"""Checks this bundle and installs it, with no network. Usage: install TARGET

It runs before anything else is there, so it uses the standard library alone, and no syntax that an old Python lacks.
"""

from __future__ import annotations

import ctypes
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from typing import Any, NoReturn

ABOUT, CHECKSUMS = "platform.json", "SHA256SUMS"
_MODELS = "share/offline-assistant/models"


def this_platform() -> dict[str, Any]:
    libc, version = ("macOS", platform.mac_ver()[0]) if sys.platform == "darwin" else platform.libc_ver()
    threading = "t" * bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
    return {
        "system": f"{platform.system()} on {platform.machine()} with {libc or 'musl'}",
        "python": f"{platform.python_implementation()} {sys.version_info[0]}.{sys.version_info[1]}{threading}",
        "libc": [libc, [int(part) for part in version.split(".")[:2] if part.isdigit()]],
    }


def digest(path: Path) -> str:
    sha256 = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 22), b""):
            sha256.update(block)
    return sha256.hexdigest()


def _fail(message: str) -> NoReturn:
    sys.exit(f"error: {message}")


def _check_platform(wanted: dict[str, Any]) -> None:
    here = this_platform()
    if here["system"] != wanted["system"]:
        _fail(f"This bundle is for {wanted['system']}, and this is {here['system']}. Make one on a machine like this.")
    if here["python"] != wanted["python"]:
        _fail(f"This bundle is for {wanted['python']}, and this is {here['python']}. Run `install` with that Python.")
    if sys.version_info[2] < wanted["least_patch"]:
        _fail(
            f"This bundle's packages need {wanted['python']}.{wanted['least_patch']} or later, and this is "
            f"{platform.python_version()}. Run `install` with such a Python, or make the bundle with one like this."
        )
    if here["libc"] < wanted["libc"]:
        needed, found = (".".join(map(str, side["libc"][1])) for side in (wanted, here))
        _fail(
            f"This bundle needs {here['libc'][0]} {needed}, and this is {found}. Make one on a system as old as this."
        )


def _checked_files(bundle: Path) -> list[Path]:
    """Only these are installed, so that stray files of a copying program do no harm."""
    paths = []
    try:
        for line in (bundle / CHECKSUMS).read_text("utf-8").splitlines():
            expected, name = line.split("  ", 1)
            if not (bundle / name).is_file() or digest(bundle / name) != expected:
                _fail(f"{name} is missing or damaged. Copy the bundle again.")
            paths.append(bundle / name)
    except (OSError, ValueError):
        paths = []
    if not paths or paths[-1] != bundle / ABOUT:  # It is listed last, so a list that was cut short lacks it.
        _fail(f"{CHECKSUMS} is missing or damaged. Copy the bundle again.")
    return paths


def _install_packages(bundle: Path, files: list[Path], target: Path) -> None:
    wheels = [str(path) for path in files if path.parent == bundle / "wheels"]
    pip = next(path for path in wheels if Path(path).name.startswith("pip-"))
    venv.create(target, symlinks=True)
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))}
    options = ["--isolated", "install", "--quiet", "--no-index", "--no-deps", "--disable-pip-version-check"]
    command = [str(target / "bin/python"), f"{pip}/pip", *options, "--no-warn-script-location", *wheels]
    if subprocess.run(command, env=dict(variables, PIP_CONFIG_FILE=os.devnull)).returncode:
        _fail("pip could not install the wheels; its reason is above.")
    for library in (path for path in files if path.parent == bundle / "runtime"):
        # The system's own is at least as new, and others in the process share it.
        if not _is_loadable(library.name):
            shutil.copyfile(library, next(target.glob("lib/*/site-packages/llama_cpp/lib")) / library.name)


def _is_loadable(name: str) -> bool:
    try:
        return bool(ctypes.CDLL(name))
    except OSError:
        return False


def _install_models(bundle: Path, files: list[Path], target: Path) -> None:
    # Backwards, so that a split model's first part, which makes it count as installed, comes last.
    for path in (path for path in reversed(files) if bundle / "models" in path.parents):
        copy = target / _MODELS / path.relative_to(bundle / "models")
        copy.parent.mkdir(parents=True, exist_ok=True)
        os.replace(shutil.copyfile(path, f"{copy}.part"), copy)


def _install(bundle: Path, target: Path) -> None:
    print("Checking the bundle.", file=sys.stderr)
    files = _checked_files(bundle)
    wanted = json.loads((bundle / ABOUT).read_text())
    if wanted is None:
        if not (target / _MODELS).is_dir():
            _fail(f"This bundle holds only models, and {target} is not an installation from a bundle.")
        _install_models(bundle, files, target)
        return
    _check_platform(wanted)
    existed = target.exists()
    if existed and any(target.iterdir()):
        _fail(f"{target} is not empty. Install into a new folder, and keep the old one until this one works.")
    print("Installing.", file=sys.stderr)
    try:
        _install_packages(bundle, files, target)
        _install_models(bundle, files, target)
    except BaseException:
        shutil.rmtree(target, ignore_errors=True)
        if existed:
            target.mkdir(exist_ok=True)
        raise


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit("Usage: install TARGET")
    target = Path(sys.argv[1]).absolute()
    try:
        _install(Path(__file__).resolve().parent, target)
    except OSError as error:
        _fail(f"{error.filename or target}: {error.strerror}.")
    print(f"Installed. Check it with: {target}/bin/offline-assistant doctor")


if __name__ == "__main__":
    main()
