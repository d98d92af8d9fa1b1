//! Notes what a program asks for, and traps it at the limit of what the host holds for it.

use std::time::{Instant, SystemTime};

use wasmtime::{Result, ensure};

use super::{Stop, wit::ptc::program::requests::Host};
use crate::{config::ProgramsConfig, journal::ClockReading, sandbox::bounds::Bounds};

/// What the host keeps for a request, beside its text.
const REQUEST_OVERHEAD: u64 = 128;

/// Lists the tools that a program may call.
pub(crate) type ToolNames = Box<dyn Fn() -> Vec<String> + Send>;

pub(crate) enum Request {
    Call { tool: String, arguments: String },
    SetTimer { id: u32, milliseconds: u32 },
    ClearTimer { id: u32 },
}

/// All that left the instance during one step.
#[derive(Default)]
pub(crate) struct Asked {
    pub requests: Vec<Request>,
    /// Whole lines, unless the last was cut at the limit.
    pub output: String,
    pub readings: Vec<ClockReading>,
}

pub(crate) enum Clock {
    Real,
    /// The readings that are still to be given, last first.
    Recorded(Vec<ClockReading>),
}

impl Request {
    pub fn held_bytes(&self) -> u64 {
        match self {
            Self::Call { tool, arguments } => {
                REQUEST_OVERHEAD + (tool.len() + arguments.len()) as u64
            }
            _ => REQUEST_OVERHEAD,
        }
    }
}

impl Clock {
    pub fn replaying(readings: &[ClockReading]) -> Self {
        Self::Recorded(readings.iter().rev().copied().collect())
    }

    fn read(&mut self) -> Option<u64> {
        let Self::Recorded(readings) = self else {
            return Some(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64);
        };
        let reading = readings.pop()?;
        if reading.times > 1 {
            readings.push(ClockReading { times: reading.times - 1, ..reading });
        }
        Some(reading.unix_ms)
    }
}

/// The data of a program's store.
pub(super) struct Listening {
    pub limits: ProgramsConfig,
    pub asked: Asked,
    bounds: Bounds,
    tools: ToolNames,
    clock: Clock,
    calls: u64,
    held_bytes: u64,
    output_bytes: usize,
}

impl Listening {
    pub fn new(bounds: Bounds, limits: ProgramsConfig, tools: ToolNames) -> Self {
        let (asked, clock) = (Asked::default(), Clock::Real);
        Self { limits, asked, bounds, tools, clock, calls: 0, held_bytes: 0, output_bytes: 0 }
    }

    pub fn begin_step(&mut self, deadline: Instant, clock: Clock, held_bytes: u64) {
        (self.bounds.deadline, self.clock, self.held_bytes) = (deadline, clock, held_bytes);
    }

    fn note(&mut self, request: Request) -> Result<()> {
        self.held_bytes += request.held_bytes();
        ensure!(self.held_bytes <= self.limits.memory.0, Stop::Memory);
        self.asked.requests.push(request);
        Ok(())
    }
}

impl AsMut<Bounds> for Listening {
    fn as_mut(&mut self) -> &mut Bounds {
        &mut self.bounds
    }
}

impl Host for Listening {
    fn ask_for_call(&mut self, tool: String, arguments: String) -> Result<()> {
        self.calls += 1;
        ensure!(self.calls <= self.limits.calls, Stop::Calls);
        self.note(Request::Call { tool, arguments })
    }

    fn set_timer(&mut self, id: u32, milliseconds: u32) -> Result<()> {
        self.note(Request::SetTimer { id, milliseconds })
    }

    fn clear_timer(&mut self, id: u32) -> Result<()> {
        self.note(Request::ClearTimer { id })
    }

    fn write_line(&mut self, text: String) -> Result<()> {
        let limit = usize::try_from(self.limits.output.0).unwrap_or(usize::MAX);
        let kept = text.floor_char_boundary(limit.saturating_sub(self.output_bytes));
        self.asked.output.push_str(&text[..kept]);
        ensure!(self.output_bytes + text.len() <= limit, Stop::Output);
        self.asked.output.push('\n');
        self.output_bytes += text.len() + 1;
        Ok(())
    }

    fn tool_names(&mut self) -> Result<Vec<String>> {
        Ok((self.tools)())
    }

    fn unix_milliseconds(&mut self) -> Result<u64> {
        let unix_ms = self.clock.read().ok_or(Stop::UnrecordedReading)?;
        match self.asked.readings.last_mut() {
            Some(last) if last.unix_ms == unix_ms => last.times += 1,
            _ => self.asked.readings.push(ClockReading { unix_ms, times: 1 }),
        }
        Ok(unix_ms)
    }
}
