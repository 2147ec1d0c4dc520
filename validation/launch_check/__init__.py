"""Passes the settings that ringsim prints through each framework's own checks, on a CPU."""
