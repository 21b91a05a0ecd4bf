#!/usr/bin/env bash
# Makes a virtual environment in which the node, the command line and the tests run. Nothing else is changed.
#   tools/setup.sh VENV          on the sourced ROS 2 if there is one, else on ROS 2 wheels and the newest libraries
#   tools/setup.sh VENV humble   on ROS 2 wheels, with Humble's Python, numpy, OpenCV and numba
#   tools/setup.sh VENV train    for training the judge, with PyTorch and without ROS
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(realpath -m "$1")
libraries=${2:-newest}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "error: $*" >&2
  exit 1
}

install() {
  "$scratch/uv/bin/uv" pip install --quiet --compile-bytecode --python "$venv/bin/python" "$@"
}

# uv installs in seconds, and fetches a Python that the machine lacks.
get_uv() {
  if python3 -m venv "$scratch/uv" >/dev/null 2>&1; then
    "$scratch/uv/bin/pip" install --quiet --quiet uv
  else
    python3 -m pip install --quiet --quiet --upgrade --target "$scratch/uv" uv ||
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
    "$python" -c "import rclpy.node" 2>/dev/null && break
  done
  new_venv --system-site-packages --python "$("$python" -c "import sys; print(sys.executable)")"
  cp requirements/runtime.txt "$scratch/runtime.txt"
  if "$python" -c "import cv2" 2>/dev/null; then sed -i /opencv/d "$scratch/runtime.txt"; fi
  # numba cannot be imported beside an old coverage.
  install -r "$scratch/runtime.txt" -r requirements/test.txt -r requirements/lint.txt "coverage>=7.6.1" \
    "numpy==$("$python" -c "import numpy; print(numpy.__version__)")"
}

on_ros_wheels() {
  local python=$1
  shift
  [[ $(uname -sm) == "Linux x86_64" ]] || fail "ROS 2 wheels exist for x86-64 Linux only: install ROS 2 and source it"
  new_venv --python "$python"
  install -r requirements/runtime.txt -r requirements/test.txt "$@"
  install --require-hashes --no-deps -r requirements/ros-wheels.txt
}

python_3_10() {
  PYENV_VERSION=$(pyenv latest 3.10 2>/dev/null) python3.10 -c "import sys; print(sys.executable)" 2>/dev/null || echo 3.10
}

generate_vision_msgs() {
  echo "Generating vision_msgs (half a minute)"
  command -v c++ >/dev/null || fail "vision_msgs needs a compiler: sudo apt install build-essential python3-dev"
  install "cmake<4" ninja
  cp -r tools/vision_msgs "$scratch/src"
  cp -r moving_bg_ros/io/vision_msgs "$scratch/src/msg"
  mv "$scratch/src/manifest.xml" "$scratch/src/package.xml"
  export PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH="$venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
  {
    cmake -S "$scratch/src" -B "$scratch/build" -G Ninja -DBUILD_TESTING=OFF \
      -DCMAKE_INSTALL_PREFIX="$venv" -DCMAKE_PREFIX_PATH="${AMENT_PREFIX_PATH//:/;}" \
      -DPython3_EXECUTABLE="$venv/bin/python" -DPYTHON_EXECUTABLE="$venv/bin/python" \
      -DPYTHON_INSTALL_DIR="$(cd "$venv" && echo lib/python*/site-packages)" &&
      cmake --build "$scratch/build" --target install
  } >"$scratch/log" 2>&1 || fail "vision_msgs did not build (is python3-dev installed?)"$'\n'"$(tail -n 40 "$scratch/log")"
}

echo "Setting up $1"
get_uv
if [[ $libraries == train ]]; then
  new_venv --python ">=3.10,<3.14"
  "$scratch/uv/bin/uv" pip install --quiet --python "$venv/bin/python" -r requirements/training.txt
  install -r requirements/runtime.txt -r requirements/test.txt
  touch "$venv/.ready"
  exit
elif [[ $libraries == humble ]]; then
  on_ros_wheels "$(python_3_10)" -r requirements/humble.txt
elif [[ ${ROS_DISTRO:-} ]]; then
  on_sourced_ros
else
  on_ros_wheels ">=3.10,<3.14" -r requirements/lint.txt
fi
(flock 9 && install --no-deps --editable .) 9<setup.py # Two set-ups at once would both write the egg-info.
"$venv/bin/python" -c "import vision_msgs.msg" 2>/dev/null || generate_vision_msgs
touch "$venv/.ready"
