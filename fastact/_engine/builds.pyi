from typing import Any

isa: str
available_isas: list[str]
KERNELS: dict[str, Any]
