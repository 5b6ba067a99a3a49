"""The costs. Each gives its value for every row, and its gradient by every distance."""
