"""The DCDB: reports in time order, and the queries on them."""
