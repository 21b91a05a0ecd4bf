import sys
from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "moving_bg_ros"
SOURCE = Path(__file__).resolve().parent  # `colcon build --symlink-install` runs a link to this file.
MANIFEST = ElementTree.parse(SOURCE / "package.xml").getroot()

# colcon and Debian builds call `setup.py install` or `develop`, and rosdep has met package.xml's needs by then. They
# must not see pip's: its names do not match apt's OpenCV, and pkg_resources would refuse to start the node.
BUILT_FOR_ROS = bool({"install", "develop"} & set(sys.argv))


def requirements(name):
    lines = (SOURCE / "requirements" / name).read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: [
            str(path.relative_to(NAME))
            for path in Path(NAME).rglob("*")
            if path.is_file() and path.suffix != ".py" and "__pycache__" not in path.parts
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[] if BUILT_FOR_ROS else requirements("runtime.txt"),
    extras_require={"cluster": ["dask[distributed]"], "test": requirements("test.txt")},
    entry_points={
        "console_scripts": [
            f"detector_node = {NAME}.ros.node:main",
            f"bag_player = {NAME}.ros.player:main",
            f"camera_node = {NAME}.ros.camera_node:main",
            f"moving-bg = {NAME}.cli.main:main",
        ]
    },
    zip_safe=False,
)
