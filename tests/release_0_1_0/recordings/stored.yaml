extends: simulated
store: {type: sqlite, path: store.sqlite}
