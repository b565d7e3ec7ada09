"""The city model: a learned inner loop over estimators that share evidence across times and sensors."""
