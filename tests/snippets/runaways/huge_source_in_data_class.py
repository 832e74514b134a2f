# expect: max_source
# control: none
import dataclasses
dataclasses.make_dataclass("Wide", ["a" * 1_000_000])
