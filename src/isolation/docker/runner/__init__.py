"""What runs in a container, on CPython 3.9 and later. `../runner.rs` sends it there."""
