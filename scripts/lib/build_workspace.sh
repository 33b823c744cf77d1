#!/usr/bin/env bash
# build_workspace.sh ROS PACKAGE...: build the packages afresh into .venv/workspace, from the
# checkout's root. ROS is `wheels` or a prefix.
set -eo pipefail
ros=$1 venv=$PWD/.venv workspace=$PWD/.venv/workspace
shift

cmake_arguments=(-DBUILD_TESTING=OFF "-DPython3_EXECUTABLE=$venv/bin/python" --no-warn-unused-cli)
export PATH=$venv/bin:$PATH
if [ "$ros" = wheels ]; then
  export AMENT_PREFIX_PATH=$venv CMAKE_PREFIX_PATH=$venv
  # Their CMake targets name include folders of the machine that built them, which stops CMake.
  sed -i -E 's#/opt/python/[^;"]*;?##g' "$venv"/share/*/cmake/*generator_pyExport.cmake
else
  # shellcheck disable=SC1091
  . "$ros/setup.sh"
fi
if command -v ninja >/dev/null; then cmake_arguments+=(-GNinja); fi

# colcon never removes what a package no longer has.
for package; do rm -rf "${workspace:?}"/{build,install}/"$package"; done

log=$venv/colcon.log
if ! COLCON_DEFAULTS_FILE=/dev/null python -m colcon --log-base /dev/null build --symlink-install \
  --base-paths src --build-base "$workspace/build" --install-base "$workspace/install" \
  --event-handlers console_direct+ --packages-select "$@" \
  --cmake-args "${cmake_arguments[@]}" >"$log" 2>&1; then
  tail -n 40 "$log" >&2
  echo "colcon failed; all of its output is in $log. FUSION_ROS=none does without ROS 2." >&2
  exit 1
fi
