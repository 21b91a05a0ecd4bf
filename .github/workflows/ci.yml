name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.target }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04]
        target: [test, test-humble, test-training]
        include:
          # The ROS 2 wheels are for x86-64 only.
          - runner: ubuntu-24.04-arm
            target: test-no-ros
    steps:
      - uses: actions/checkout@v7
      # Humble's Python is fetched by tools/setup.sh.
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make ${{ matrix.target }}

  colcon:
    name: colcon on ${{ matrix.distro }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, lyrical]
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size=1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          path: src/moving_bg_ros
      - name: Install dependencies
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src --default-yes
      - name: Add numba, which Ubuntu 24.04 lacks
        if: matrix.distro == 'jazzy'
        run: |
          apt-get install --yes python3-pip
          src/moving_bg_ros/tools/add_numba.sh
      - name: Build and test
        run: |
          # shellcheck disable=SC1090
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          colcon test --event-handlers console_direct+ --return-code-on-test-failure
          colcon test-result --verbose
