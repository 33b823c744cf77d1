from fusion_core import DCDB, DataContainer, DataRestriction, Status

store = DCDB(DataRestriction(max_age_s=10))
store.insert(DataContainer("wheels", 1_000_000_000, {"speed": 22.0}, {"speed": "m/s"}))
answer = store.latest("wheels", 2)
assert answer[-1]["speed"] == 22.0 and answer.status is Status.TOO_FEW
