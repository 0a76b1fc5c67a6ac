//! Tests of the repository's own files: how the source is laid out, and where the docs point.

mod files;
mod imports;
mod links;
