#!/usr/bin/env bash
# make_venv.sh PYTHON FOLDER: make a virtual environment with pip in it, without root.
set -euo pipefail
python=$1 venv=$2

if "$python" -c 'import ensurepip' 2>/dev/null; then
  exec "$python" -m venv "$venv"
fi

# Debian and Ubuntu leave ensurepip out of Python. Anybody may download their pip, though.
"$python" -m venv --without-pip "$venv"
download=$(mktemp -d)
trap 'rm -rf "$download"' EXIT
cd "$download"
mkdir -p lists/partial
apt=(apt-get -qq -o "Dir::State::Lists=$download/lists" -o "Dir::Cache=$download"
  -o "APT::Sandbox::User=$(id -un)")
# One unreachable source fails the update, and need not matter.
"${apt[@]}" update 2>/dev/null || true
if ! { "${apt[@]}" download python3-pip-whl && dpkg-deb -x python3-pip-whl*.deb . &&
  wheel=$(echo usr/share/python-wheels/pip-*.whl) &&
  "$venv/bin/python" "$wheel/pip" install --quiet --no-index "$wheel"; }; then
  echo "$python has no ensurepip, and pip could not be fetched. Install python3-venv." >&2
  exit 1
fi
