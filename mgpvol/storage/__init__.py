"""Model files: the schema, reading and writing, and one module for each older format's migration."""
