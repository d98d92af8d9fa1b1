//! Says why a guest stopped, in words for a model.

use wasmtime::{Trap, component::ResourceTableError};
use wasmtime_wasi::I32Exit;

use super::bounds::{Bounds, MemorySpent};
use crate::{
    config::limit_named,
    text::shorten,
    tool::{FailureCode, ToolFailure},
};

pub(crate) fn failure(error: wasmtime::Error, bounds: &Bounds) -> ToolFailure {
    let limits = &bounds.limits;
    // Wasmtime has no public type for two of its limits.
    let cause = error.root_cause().to_string();
    if error.is::<MemorySpent>() {
        FailureCode::OutOfMemory.because(format!(
            "the tool needed more than {} of memory ({})",
            limits.memory,
            limit_named("memory")
        ))
    } else if matches!(error.downcast_ref(), Some(ResourceTableError::Full))
        || cause.contains("handle limit exceeded")
    {
        FailureCode::OutOfMemory.because(format!(
            "the tool held more than {} handles ({})",
            limits.handles,
            limit_named("handles")
        ))
    } else if cause.contains("fuel allocated for hostcalls") {
        FailureCode::OutputTooLarge.because(format!(
            "the host would need more than {} to hold the tool's data ({})",
            limits.memory,
            limit_named("memory")
        ))
    } else if let Some(I32Exit(status)) = error.downcast_ref() {
        FailureCode::Crashed.because(format!("the tool exited with status {status}"))
    } else {
        match error.downcast_ref() {
            Some(Trap::Interrupt) => limits.timed_out(),
            Some(Trap::UnreachableCodeReached) => FailureCode::Crashed.because("the tool crashed"),
            _ => {
                FailureCode::Crashed.because(format!("the tool crashed ({})", shorten(&cause, 300)))
            }
        }
    }
}
