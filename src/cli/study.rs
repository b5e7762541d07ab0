//! What the commands that run a scenario many times share.
