name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ros:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        distribution: [jazzy, kilted]
    container:
      image: ros:${{ matrix.distribution }}-ros-base
      # Docker gives /dev/shm 64 MB, which the Fast DDS segments of the tests' ROS 2 tools can fill.
      options: --shm-size=2g
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install --yes g++ python3-dev python3-venv
      # Named, so that a ROS 2 that cannot be used fails the job instead of skipping its tests.
      - run: FUSION_ROS=/opt/ros/${{ matrix.distribution }} scripts/test

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -r requirements/runtime.txt -r requirements/dev.txt .
      - run: pytest src/fusion_core/test src/fusion_plugins/test src/fusion_sim/test src/rtmaps_bridge/test
      - run: fusion replay bags/test_track --out out/lap
      - run: fusion simulate stationary_target
