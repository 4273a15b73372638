"""What mgpvol and spice share: audio, tables, model files, errors and progress."""
