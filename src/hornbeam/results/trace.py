"""How one run of a recurrent network went."""

from dataclasses import dataclass

from hornbeam._kernels.arrays import Floats


@dataclass(frozen=True, eq=False)
class Trace:
    """The temperature of each sweep, and the network's energy after it."""

    temperature: Floats
    energy: Floats

    def __len__(self) -> int:
        return len(self.energy)

    def __repr__(self) -> str:
        return f"<Trace of {len(self):,} sweeps>"

    def to_dict(self) -> dict[str, list[float]]:
        return {"temperature": self.temperature.tolist(), "energy": self.energy.tolist()}
