#!/usr/bin/env bash
# print_environment.sh ROS NOTE: print .venv/setup.sh, from the checkout's root.
set -euo pipefail
ros=$1 venv=$PWD/.venv

echo "# Written by scripts/setup. Source it from bash or zsh."
echo "export FUSION_ROS_NOTE=${2@Q}"
if [ "$ros" != none ]; then
  # shellcheck disable=SC2016
  echo '_fusion_shell=${BASH_VERSION:+bash}${ZSH_VERSION:+zsh}'
  if [ "$ros" = wheels ]; then
    echo "export AMENT_PREFIX_PATH=${venv@Q} CMAKE_PREFIX_PATH=${venv@Q}"
  else
    echo ". ${ros@Q}/setup.\${_fusion_shell:-sh}"
  fi
  echo ". ${venv@Q}/workspace/install/local_setup.\${_fusion_shell:-sh}"
  echo "unset _fusion_shell"
fi
echo "export PATH=${venv@Q}/bin:\"\$PATH\""
