"""What a module class written for TFNE imports."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

from app.evolution.genes import Params, Range
from app.modules.base import ModuleType
from app.modules.layers import Layer, LayerSpec


def round_with_step(value: float, minimum: float, maximum: float, step: float) -> float:
    """The nearest multiple of `step`, halves up, within the bounds. An int if the bounds and step are."""
    integer = all(isinstance(number, int) for number in (minimum, maximum, step))
    return Range(minimum, maximum, step, integer=integer).snap(value)


class CoDeepNEATModuleBase(ABC):
    """A subclass takes these four arguments, then its genes or `self_initialization_flag=True`."""

    merge_method: LayerSpec

    def __init__(self, config_params: Params, module_id: int, parent_mutation: Params, dtype: str) -> None:
        self.config_params = config_params
        self.module_id = module_id
        self.parent_mutation = parent_mutation
        self.dtype = dtype
        self.fitness: float = 0

    @classmethod
    def as_module_type(cls) -> type[ModuleType]:
        from app.tfne.adapter import adapt

        return adapt(cls)

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def create_module_layers(self) -> Iterable[Layer]:
        """New layers, or other callables on a tensor, in the order in which they apply."""

    @abstractmethod
    def create_downsampling_layer(self, in_shape: tuple[Any, ...], out_shape: tuple[Any, ...]) -> Layer:
        """Both shapes begin with None, for the batch."""

    @abstractmethod
    def create_mutation(self, offspring_id: int, max_degree_of_mutation: float) -> Self: ...

    @abstractmethod
    def create_crossover(
        self, offspring_id: int, less_fit_module: Self, max_degree_of_mutation: float
    ) -> Self: ...

    @abstractmethod
    def serialize(self) -> Params:
        """The genes as JSON, under the names of the constructor's arguments."""

    @abstractmethod
    def get_distance(self, other_module: Self) -> float:
        """From 0 to 1."""

    @abstractmethod
    def get_module_type(self) -> str: ...

    def set_fitness(self, fitness: float) -> None:
        self.fitness = fitness

    def get_id(self) -> int:
        return self.module_id

    def get_fitness(self) -> float:
        return self.fitness

    def get_merge_method(self) -> LayerSpec:
        return self.merge_method
