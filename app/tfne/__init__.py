"""TFNE's .cfg files, its JSON formats and its module interface."""

from app.tfne.interface import CoDeepNEATModuleBase, round_with_step

__all__ = ["CoDeepNEATModuleBase", "round_with_step"]
