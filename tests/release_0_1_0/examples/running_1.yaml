extends: truck
plugins:
  cornering: {file: cornering.py, isolated: true}
