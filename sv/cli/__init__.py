"""The `sv` program: a lazy group, and one module for each stage. A command reads, calls the library and writes."""
