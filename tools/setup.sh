#!/usr/bin/env bash
# Makes a virtual environment in which the node, the command line and the tests run. Nothing else is changed.
#   tools/setup.sh VENV [newest|humble|train] [no-ros]
# newest   the sourced ROS 2 and its libraries if there is one, else ROS 2 wheels and the newest libraries, on
#          the Python of .python-version
# humble   ROS 2 wheels, and Humble's Python, numpy, OpenCV and numba
# train    PyTorch, for training the judge
# no-ros   leaves ROS 2 out, and so works on ARM too
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(realpath -m "$1")
libraries=${2:-newest}
ros=${3:-ros}
newest_python=$(<.python-version)
[[ $libraries != newest ]] || export UV_COMPILE_BYTECODE=1 # so that the first start of the node is quick too
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "error: $*" >&2
  exit 1
}

install() {
  "$scratch/uv/bin/uv" pip install --quiet --python "$venv/bin/python" "$@"
}

# In the clone, pyenv would follow .python-version, and fail if it lacks that version.
outside_clone() {
  (cd / && "$@")
}

# uv installs in seconds, and fetches a Python that the machine lacks.
get_uv() {
  if outside_clone python3 -m venv "$scratch/uv" >/dev/null 2>&1; then
    "$scratch/uv/bin/pip" install --quiet --quiet uv
  else
    outside_clone python3 -m pip install --quiet --quiet --upgrade --target "$scratch/uv" uv ||
      fail "python3 has neither venv nor pip: sudo apt install python3-venv"
  fi
}

new_venv() {
  rm -f "$venv/.ready"
  "$scratch/uv/bin/uv" venv --quiet --clear --seed "$@" "$venv"
}

# The ROS install's own numpy and OpenCV stay in use: its messages and cv_bridge were built against them.
on_sourced_ros() {
  local python
  for python in python3 /usr/bin/python3 ""; do
    [[ $python ]] || fail "ROS 2 $ROS_DISTRO is sourced, but neither python3 nor /usr/bin/python3 can import rclpy"
    python=$(outside_clone "$python" -c "import rclpy.node, sys; print(sys.executable)" 2>/dev/null) && break
  done
  new_venv --system-site-packages --python "$python"
  cp requirements/runtime.txt "$scratch/runtime.txt"
  if "$python" -c "import cv2" 2>/dev/null; then sed -i /opencv/d "$scratch/runtime.txt"; fi
  # numba cannot be imported beside an old coverage.
  install -r "$scratch/runtime.txt" -r requirements/test.txt -r requirements/lint.txt "coverage>=7.6.1" \
    "numpy==$("$python" -c "import numpy; print(numpy.__version__)")"
}

# find_python VERSION: pyenv's, whose shim fails unless it is selected; else the version, for uv to find or fetch.
find_python() {
  local selected
  selected=$(pyenv latest "$1" 2>/dev/null) && PYENV_VERSION=$selected pyenv which "python$1" 2>/dev/null || echo "$1"
}

# from_pypi PYTHON_VERSION [MORE REQUIREMENTS...]
from_pypi() {
  [[ $ros == no-ros || $(uname -sm) == "Linux x86_64" ]] ||
    fail "ROS 2 wheels exist for x86-64 Linux only: install ROS 2 and source it, or run 'make test-no-ros'"
  new_venv --python "$(find_python "$1")"
  install -r requirements/runtime.txt -r requirements/test.txt "${@:2}"
  [[ $ros == no-ros ]] || install --require-hashes --no-deps -r requirements/ros-wheels.txt
}

# generate_messages PACKAGE MESSAGE FOLDER: from the .msg files in FOLDER, unless MESSAGE can be imported already.
generate_messages() {
  local package=$1 work=$scratch/$1
  "$venv/bin/python" -c "from $package.msg import $2" 2>/dev/null && return
  echo "Generating $package (up to half a minute)"
  command -v c++ >/dev/null || fail "$package needs a compiler: sudo apt install build-essential python3-dev"
  install cmake ninja
  mkdir "$work"
  cp tools/messages/CMakeLists.txt "$work"
  cp -r "$3" "$work/msg"
  sed "s/PACKAGE/$package/" tools/messages/manifest.xml >"$work/package.xml"
  export PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH="$venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
  {
    cmake -S "$work" -B "$work/build" -G Ninja -DPACKAGE="$package" -DBUILD_TESTING=OFF \
      -DCMAKE_INSTALL_PREFIX="$venv" -DCMAKE_PREFIX_PATH="${AMENT_PREFIX_PATH//:/;}" \
      -DPython3_EXECUTABLE="$venv/bin/python" -DPYTHON_EXECUTABLE="$venv/bin/python" \
      -DPYTHON_INSTALL_DIR="$(cd "$venv" && echo lib/python*/site-packages)" &&
      cmake --build "$work/build" --target install
  } >"$scratch/log" 2>&1 || fail "$package did not build (is python3-dev installed?)"$'\n'"$(tail -n 40 "$scratch/log")"
}

echo "Setting up $1"
get_uv
if [[ $libraries == train ]]; then
  from_pypi "$newest_python" -r requirements/training.txt
elif [[ $libraries == humble ]]; then
  from_pypi 3.10 -r requirements/humble.txt
elif [[ ${ROS_DISTRO:-} ]]; then
  on_sourced_ros
else
  from_pypi "$newest_python" -r requirements/lint.txt
fi
(flock 9 && install --no-deps --editable .) 9<setup.py # Two set-ups at once would both write the egg-info.
if [[ $ros != no-ros ]]; then
  generate_messages vision_msgs Detection3DArray moving_bg_ros/io/vision_msgs
  generate_messages tf2_msgs TFMessage tools/messages/tf2_msgs
fi
touch "$venv/.ready"
