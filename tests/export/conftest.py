from runtime.conftest import tool

__all__ = ["tool"]
