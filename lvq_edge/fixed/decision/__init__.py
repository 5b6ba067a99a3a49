"""The stages after the distances: reject rules and conformal sets."""
