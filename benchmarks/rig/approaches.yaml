# The busy truck of lap.yaml, which brakes through XBR.
extends: lap.yaml
adapters:
  lap: {type: approaches}
plugins:
  trigger: {file: approaches.py, type: Trigger}
actuators:
  acceleration: {to: j1939}
