//! A shared value whose type the compiler does not look into.
//!
//! Wherever a future must be `Send`, rustc walks every type that the future can reach, and it remembers the answer for
//! none that holds a `dyn`. Behind ours lie a database pool, HTTP clients and the MCP SDK, which it would walk many times
//! over for each handler. The walk stops at a trait object, which is all that this adds to an `Arc`.
//! Large or much-used futures are `.boxed()` for the same reason: unlike `Box::pin`, that hides their type.

use std::ops::Deref;
use std::sync::Arc;

pub struct Opaque<T>(Arc<dyn Deref<Target = T> + Send + Sync>);

impl<T: Send + Sync + 'static> From<T> for Opaque<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(Box::new(value)))
    }
}

impl<T: Default + Send + Sync + 'static> Default for Opaque<T> {
    fn default() -> Self {
        T::default().into()
    }
}

impl<T> Clone for Opaque<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Opaque<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
