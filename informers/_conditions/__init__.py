"""Conditions that describe themselves and say why they are not met. `informers.conditions` is their face."""
