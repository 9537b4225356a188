"""The hand-editable TOML network format, described in docs/experts.md."""
