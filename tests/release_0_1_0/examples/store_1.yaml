extends: truck
store: {type: sqlite, path: data/truck.sqlite, max_bytes: 4 GiB}
