"""Long gaps, from the table's whole span.

A window cannot see other seasons or years. So for a sensor with a long gap, a few classical estimators are
fitted to all its readings, and a small meta-learned network merges their estimates with the windows' fill.

Axis names: k predictors, d days, p slots a day, t = d * p steps, g days with gaps, m cells to fill.
"""
