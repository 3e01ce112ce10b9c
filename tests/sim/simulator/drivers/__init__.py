"""Simulated kernel drivers, one module each, with an `attach(device, **options)` function."""
