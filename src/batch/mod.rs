//! Many small tasks, run side by side and graded.
