from sim.conftest import close_devices  # noqa: F401
