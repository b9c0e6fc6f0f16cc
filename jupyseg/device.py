"""The error that `device="cuda"` raises when it cannot be had."""

from .backend.device import DeviceError

__all__ = ["DeviceError"]
