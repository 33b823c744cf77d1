from pathlib import Path
from runpy import run_path

from setuptools import setup

shared = run_path(str(Path(__file__).resolve().parents[2] / "scripts/lib/ament_setup.py"))
setup(**shared["setup_arguments"]("fusion_sim"))
