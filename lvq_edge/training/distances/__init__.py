"""The distances. Each has its formula, its gradient and the float form that it exports to."""
