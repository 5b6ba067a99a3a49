"""The stage between a sensor's values and the classifier: `PassThrough` or `Windows`.

Code that handles a model asks its `frontend`, and need not know which of the two it has.
"""
