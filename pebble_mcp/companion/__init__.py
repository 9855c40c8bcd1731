"""An optional pet, whose mood follows how the work goes."""
