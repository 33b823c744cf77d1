# shellcheck shell=bash
# Sourced by scripts/setup. Sets `ros` (none, wheels or a prefix), `ros_note` (which ROS 2, or why
# none) and `python`, the interpreter to make .venv from.

# A ROS 2 is told by its rclpy, since one built from source can have any name and folder.
jazzy_rclpy=7

# Prints the version of rclpy in the ROS 2 in $1, if it can be read.
rclpy_version() {
  sed -n 's#.*<version[^>]*>\(.*\)</version>.*#\1#p' "$1"{,/rclpy}/share/rclpy/package.xml \
    2>/dev/null || true
}

is_before_jazzy() {
  local version
  version=$(rclpy_version "$1")
  [[ -n $version && ${version%%.*} -lt $jazzy_rclpy ]]
}

# Prints the first ROS 2 from Jazzy on that is sourced or installed. Our wheels have no setup.sh.
installed_ros() {
  local prefix sourced
  IFS=: read -ra sourced <<<"${AMENT_PREFIX_PATH:-}"
  for prefix in "${sourced[@]}" /opt/ros/jazzy /opt/ros/*; do
    [ -e "$prefix/share/ament_index/resource_index/packages/rclpy" ] || continue
    # Built without --merge-install, each package has a prefix of its own, one level down.
    [ "${prefix##*/}" != rclpy ] || prefix=${prefix%/*}
    if is_before_jazzy "$prefix"; then continue; fi
    [ ! -e "$prefix/setup.sh" ] || { echo "$prefix"; return; }
  done
}

# Prints the interpreter that the ROS 2 in $1 was compiled for.
python_of_ros() {
  local rclpy name candidate
  for rclpy in "$1"{,/rclpy}/lib*/python3.*/site-packages/rclpy; do
    [ -d "$rclpy" ] || continue
    name=${rclpy%/site-packages/rclpy} name=${name##*/}
    for candidate in "$1/bin/$name" "/usr/bin/$name" "$name"; do
      command -v "$candidate" && return
    done
  done
  fail "found no rclpy, or no Python for it, in $1. Set FUSION_PYTHON, or FUSION_ROS=none."
}

# Prints why the ROS 2 packages cannot be built, if they cannot.
build_obstacle() {
  local header='import sysconfig; print(sysconfig.get_path("include") + "/Python.h")'
  if [[ $root = *[[:space:]]* ]]; then
    echo "colcon cannot work from a path with a space in it, like this checkout's"
  elif ! command -v "${CXX:-c++}" >/dev/null; then
    echo "fusion_msgs needs a C++ compiler (on Debian or Ubuntu, the package g++)"
  elif [ ! -e "$("$python" -c "$header")" ]; then
    echo "fusion_msgs needs Python's headers (on Debian or Ubuntu, the package python3-dev)"
  fi
}

# Prints why the wheels do not fit this machine, if they do not.
wheels_obstacle() {
  local fits='import os, sys
glibc = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")))
sys.exit(glibc < (2, 28) or sys.version_info >= (3, 14))'
  if [ "$(uname -m)" != x86_64 ]; then
    echo "the ROS 2 wheels are for x86_64, not $(uname -m)"
  elif ! "$python" -c "$fits" 2>/dev/null; then
    echo "the ROS 2 wheels need Python 3.10 to 3.13 and glibc 2.28 or later"
  else
    build_obstacle
  fi
}

ros=${FUSION_ROS:-$(installed_ros)}
case $ros in
  "" | none | wheels) python=${FUSION_PYTHON:-python3} ;;
  *)
    [ -e "$ros/setup.sh" ] ||
      fail "FUSION_ROS is '$ros'. It must be none, wheels, or a folder with ROS 2's setup.sh."
    ros=$(cd "$ros" && pwd)
    ! is_before_jazzy "$ros" ||
      fail "the ROS 2 in $ros has rclpy $(rclpy_version "$ros"). Jazzy or a later one is needed."
    python=${FUSION_PYTHON:-$(python_of_ros "$ros")}
    ;;
esac

# Look past any virtual environment: it may be the very one that is about to be replaced.
python=$("$python" -c 'import os, sys
sys.exit(1) if sys.version_info < (3, 10) else print(os.path.realpath(sys._base_executable))') ||
  fail "Python 3.10 or later is needed. Name one in FUSION_PYTHON."

case $ros in
  none) obstacle="FUSION_ROS is none" ;;
  "" | wheels) obstacle=$(wheels_obstacle) ;;
  *) obstacle=$(build_obstacle) ;;
esac

if [ -z "$obstacle" ]; then
  ros=${ros:-wheels}
  ros_note=${ros/#wheels/the pinned wheels (Kilted, without launch or the ros2 command)}
  if [[ $ros = /* && $(rclpy_version "$ros") != "$jazzy_rclpy".* ]]; then
    ros_note+=", which is untested (the tests have run on Jazzy; scripts/test runs them here)"
  fi
elif [ "${FUSION_ROS:-none}" != none ] && ! $engine_only; then
  fail "FUSION_ROS is '$FUSION_ROS', but $obstacle."
else
  [ -n "$ros" ] || obstacle="no ROS 2 from Jazzy on is sourced or under /opt/ros, and $obstacle"
  ros=none ros_note="none, because $obstacle"
fi
