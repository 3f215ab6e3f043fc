"""Builds taskprog from the metadata in settings.ini."""

import shutil
from configparser import ConfigParser
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

ini = ConfigParser()
ini.read("settings.ini", encoding="utf-8")
meta = ini.defaults()


def lines(value: str) -> list[str]:
    return value.strip().splitlines()


class BuildWithGuides(build_py):
    """Copies the guide notebooks and their pictures into the wheel, for `taskprog lab`."""

    def run(self) -> None:
        super().run()
        target = Path(self.build_lib, "taskprog", "guides")
        target.mkdir(parents=True, exist_ok=True)
        for guide in [*Path("nbs", "guides").glob("*.ipynb"), *Path("nbs", "guides").glob("*.png")]:
            shutil.copy(guide, target)


setup(
    version=meta["version"],
    description=meta["description"],
    author=meta["author"],
    install_requires=lines(meta["requirements"]),
    extras_require={name: lines(value) for name, value in ini["extras"].items() if name not in meta},
    entry_points={"console_scripts": lines(meta["console_scripts"])},
    packages=find_namespace_packages(include=["taskprog", "taskprog.*"], exclude=["*.__pycache__"]),
    package_data={"": ["*.pyi", "py.typed", "*.js", "*.css", "*.urdf"]},
    cmdclass={"build_py": BuildWithGuides},
)
