//! A capacity plan as a page.
