//! `snipbox serve`, through a socket on loopback.

mod access;
mod bounds;
mod client;
mod lifetime;
mod protocol;
