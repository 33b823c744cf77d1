"""The base of the facts that an analysis keeps in files, as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Unchanging facts, which are checked when they are read back. A number may be infinite."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")
