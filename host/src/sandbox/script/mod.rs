//! A program's own instance of the JavaScript runtime, run one step at a time.
//!
//! It can reach nothing. It asks for calls and timers, and whoever drives it decides what follows.

mod requests;
mod stop;

use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use bytesize::ByteSize;
pub(crate) use requests::{Asked, Clock, Request, ToolNames};
pub(crate) use stop::Stop;
use tokio::sync::OnceCell;
use wasmtime::{
    Store,
    component::{HasSelf, Linker},
};

use self::requests::Listening;
use super::{PROGRAMS_AT_ONCE, Sandbox, worker};
use crate::{
    config::{Limits, ProgramsConfig},
    permits::{Permit, Permits},
    tool::Outcome,
};

mod wit {
    wasmtime::component::bindgen!({
        path: "wit/program.wit",
        world: "runtime",
        imports: { default: trappable },
        exports: { default: async },
    });
}

const RUNTIME: &[u8] = include_bytes!("../../../assets/js-runtime.wasm");
const WASM_PAGE: u64 = 64 << 10;

/// A program never waits inside a step, so its deadline ends it well within this.
const TIME_TO_STOP: Duration = Duration::from_secs(10);

/// Makes instances of the runtime, which is loaded when the first is needed.
pub(crate) struct Interpreter {
    sandbox: Arc<Sandbox>,
    limits: ProgramsConfig,
    loaded: OnceCell<Loaded>,
    /// Apart from the permits of calls, which programs would otherwise use up and then wait for.
    permits: Permits,
}

struct Loaded {
    code: wit::RuntimePre<Listening>,
    /// What the runtime takes before any program runs.
    own_memory: u64,
}

/// What wakes a program.
pub(crate) enum Input {
    Start {
        code: String,
        seed: u64,
    },
    CallEnded(u64, Outcome),
    Timer(u32),
    /// Nothing more will come, so a rejection that is still unhandled stays so.
    End,
}

/// How a program stands when it has to wait.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Unfinished,
    /// Its last statement has run. Calls that it did not await may still wake it.
    Returned,
}

/// What one step may draw on.
pub(crate) struct Allowance {
    pub time: Duration,
    pub clock: Clock,
    /// What the host still holds of the requests of earlier steps.
    pub held_bytes: u64,
}

impl Interpreter {
    pub fn new(sandbox: Arc<Sandbox>, limits: ProgramsConfig) -> Self {
        let permits = Permits::new(PROGRAMS_AT_ONCE);
        Self { sandbox, limits, loaded: OnceCell::new(), permits }
    }

    pub async fn script(&self, tools: ToolNames, user: Option<&str>) -> Result<Script> {
        let Loaded { code, own_memory } =
            self.loaded.get_or_try_init(|| Box::pin(self.load())).await?;
        let permit = self.permits.acquire(user).await?;
        let memory = ByteSize(self.limits.memory.0.saturating_add(*own_memory));
        let limits = Limits { memory, ..Limits::default() };
        let bounds = self.sandbox.bounds(limits, Instant::now() + limits.timeout);
        let mut store = self.sandbox.store(Listening::new(bounds, self.limits, tools));
        let runtime = code.instantiate_async(&mut store).await?;
        Ok(Script(Some(Instance { store, runtime, _permit: permit })))
    }

    async fn load(&self) -> Result<Loaded> {
        let sandbox = self.sandbox.clone();
        let load = move || sandbox.load_embedded("js-runtime", RUNTIME);
        let component = tokio::task::spawn_blocking(load).await??;
        let mut linker = Linker::new(&self.sandbox.engine);
        wit::Runtime::add_to_linker::<_, HasSelf<_>>(&mut linker, |listening| listening)?;
        linker.define_unknown_imports_as_traps(&component)?;
        let pages = component.resources_required().and_then(|needs| needs.max_initial_memory_size);
        Ok(Loaded {
            code: wit::RuntimePre::new(linker.instantiate_pre(&component)?)?,
            own_memory: pages.unwrap_or(0) * WASM_PAGE,
        })
    }
}

/// Empty while a step runs, and for good if the step never came back.
pub(crate) struct Script(Option<Instance>);

struct Instance {
    store: Store<Listening>,
    runtime: wit::Runtime,
    _permit: Permit,
}

impl Script {
    /// Gives the program each input in turn, and runs it until it has to wait.
    pub async fn step(
        &mut self,
        inputs: Vec<Input>,
        allowance: Allowance,
    ) -> (Result<Progress, Stop>, Asked) {
        let lost = || (Err(Stop::Crashed), Asked::default());
        let Some(mut instance) = self.0.take() else { return lost() };
        let deadline = Instant::now() + allowance.time;
        let listening = instance.store.data_mut();
        listening.begin_step(deadline, allowance.clock, allowance.held_bytes);
        let limits = listening.as_mut().limits;
        instance.store.set_epoch_deadline(2);
        let step = Box::pin(async move { Ok((instance.take(inputs).await, instance)) });
        let Ok((progress, mut instance)) =
            worker::run(step, false, deadline + TIME_TO_STOP, &limits).await
        else {
            return lost();
        };
        let asked = mem::take(&mut instance.store.data_mut().asked);
        self.0 = Some(instance);
        (progress, asked)
    }
}

impl Instance {
    async fn take(&mut self, inputs: Vec<Input>) -> Result<Progress, Stop> {
        let Self { store, runtime, .. } = self;
        let mut progress = Progress::Unfinished;
        for input in inputs {
            let status = match input {
                Input::Start { code, seed } => {
                    let ProgramsConfig { stack, memory, .. } = store.data().limits;
                    let [stack, memory] =
                        [stack, memory].map(|b| b.0.try_into().unwrap_or(u32::MAX));
                    runtime.call_start(&mut *store, &code, seed, stack, memory).await?
                }
                Input::CallEnded(number, Ok(output)) => {
                    runtime.call_resume(&mut *store, number, true, output.json()).await?
                }
                Input::CallEnded(number, Err(failure)) => {
                    runtime.call_resume(&mut *store, number, false, &failure.json()).await?
                }
                Input::Timer(id) => runtime.call_fire_timer(&mut *store, id).await?,
                Input::End => {
                    let uncaught = runtime.call_uncaught(&mut *store).await?;
                    return uncaught.map_or(Ok(progress), |thrown| Err(thrown.into()));
                }
            };
            progress = match status {
                wit::Status::Waiting => Progress::Unfinished,
                wit::Status::Returned => Progress::Returned,
                wit::Status::Threw => {
                    let thrown = runtime.call_uncaught(&mut *store).await?;
                    return Err(thrown.map_or(Stop::Crashed, Stop::from));
                }
            };
        }
        Ok(progress)
    }
}
