//! Why a program did not reach its end.

use wasmtime::Trap;

use super::wit::Thrown;
use crate::{
    config::ProgramsConfig,
    sandbox::bounds::MemorySpent,
    text::shorten,
    tool::{FailureCode, ToolFailure},
};

const MESSAGE_BYTES: usize = 8 << 10;

#[derive(Debug, Clone, thiserror::Error)]
#[error("the program was stopped")]
pub(crate) enum Stop {
    Threw {
        message: String,
        line: Option<u32>,
    },
    /// It waits, and no call or timer is left to wake it.
    Stuck,
    Time,
    Memory,
    Stack {
        line: Option<u32>,
    },
    Calls,
    Output,
    /// In a replay, it read the clock more often than it first did.
    UnrecordedReading,
    Crashed,
}

impl From<Thrown> for Stop {
    fn from(Thrown { message, line, out_of_stack }: Thrown) -> Self {
        match out_of_stack {
            true => Self::Stack { line },
            false => Self::Threw { message: shorten(&message, MESSAGE_BYTES).into(), line },
        }
    }
}

impl From<wasmtime::Error> for Stop {
    fn from(error: wasmtime::Error) -> Self {
        if let Some(stop) = error.downcast_ref::<Self>() {
            return stop.clone();
        }
        match error.downcast_ref() {
            _ if error.is::<MemorySpent>() => Self::Memory,
            Some(Trap::Interrupt) => Self::Time,
            // The guest's own stack lies at the bottom of its memory, and overflows out of it.
            Some(Trap::StackOverflow | Trap::MemoryOutOfBounds) => Self::Stack { line: None },
            _ => Self::Crashed,
        }
    }
}

impl Stop {
    pub fn line(&self) -> Option<u32> {
        match self {
            Self::Threw { line, .. } | Self::Stack { line } => *line,
            _ => None,
        }
    }

    pub fn failure(&self, limits: &ProgramsConfig) -> ToolFailure {
        use FailureCode::*;
        let ProgramsConfig { timeout, memory, stack, calls, output } = limits;
        let timeout = humantime::format_duration(*timeout);
        let past = |code: FailureCode, what: String, key: &str| {
            code.because(format!("the program {what} (`{key}` under `[programs]`)"))
        };
        match self {
            Self::Threw { message, .. } => Failed.because(message),
            Self::Stuck => Failed.because(
                "the program awaits a promise that nothing can settle: no call or timer is pending",
            ),
            Self::Time => past(TimedOut, format!("needs more time than {timeout}"), "timeout"),
            Self::Memory => {
                past(OutOfMemory, format!("needs more than {memory} of memory"), "memory")
            }
            Self::Stack { .. } => past(
                Crashed,
                format!("recurses or nests too deeply for a stack of {stack}"),
                "stack",
            ),
            Self::Calls => past(Denied, format!("asks for more than {calls} calls"), "calls"),
            Self::Output => {
                let what = format!("was stopped, and its output truncated, at {output} of output");
                past(OutputTooLarge, what, "output")
            }
            Self::UnrecordedReading => Crashed.because("the program read the clock once more"),
            Self::Crashed => Crashed.because("the program crashed the JavaScript runtime"),
        }
    }
}
