# A history that is full within seconds, so that every insert evicts.
keep: 2 s
adapters:
  load: {type: load}
plugins:
  echo: {file: answers.py, type: Echo}
actuators:
  echo: {keys: {sent: ""}, to: load, plugins: [echo]}
