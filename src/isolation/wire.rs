//! The messages that workers and containers exchange with their parent.
