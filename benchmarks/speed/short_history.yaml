# A restriction that a benchmark's few seconds reach.
keep: {count: 500}
