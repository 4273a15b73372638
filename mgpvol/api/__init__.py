"""What users call. Only this layer imports spice, and hands it to the rest as the pitch tracker."""
