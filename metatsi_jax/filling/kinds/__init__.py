"""What sensors measure, and the way from their readings to what a model fills and back.

A model fills plain quantities, called channels. A plain sensor or a rate is its own channel. Each other
kind has a module that follows the protocol `space.Encoding`.
"""
