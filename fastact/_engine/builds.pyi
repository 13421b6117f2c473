available_isas: list[str]
isa: str
