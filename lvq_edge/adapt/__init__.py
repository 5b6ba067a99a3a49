"""Following a changed sensor with a few labelled rows."""

METHODS = ("auto", "gain", "rotation", "matrix", "tangent")
