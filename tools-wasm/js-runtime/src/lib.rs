//! QuickJS as a step machine. The globals that a program sees are written in `js/`.

mod json;
mod locale;
mod native;
mod numbers;
mod plain;
mod sort;
mod source;
mod web;

use std::cell::OnceCell;

use rquickjs::{
    CatchResultExt, Context, Ctx, FromJs, Function, Module, Object, Persistent, Runtime, Value,
    context::EvalOptions,
    function::IntoArgs,
    loader::{BuiltinLoader, BuiltinResolver},
};

wit_bindgen::generate!({ path: "../../wit/program.wit", world: "runtime" });
export!(Machine);

/// Heap that the snapshot already has, so that a short program never grows its memory.
const SPARE_HEAP: usize = 1 << 20;

struct Machine {
    context: Context,
    /// What `main.js` exports.
    main: Persistent<Object<'static>>,
}

thread_local! {
    static MACHINE: OnceCell<Machine> = const { OnceCell::new() };
}

impl Guest for Machine {
    fn initialize(modules: Vec<(String, String)>) -> Result<(), String> {
        let runtime = Runtime::new().map_err(|error| error.to_string())?;
        let (mut resolver, mut loader) = (BuiltinResolver::default(), BuiltinLoader::default());
        for (name, source) in modules {
            resolver.add_module(&name);
            loader.add_module(name, source);
        }
        runtime.set_loader(resolver, loader);
        let context = Context::full(&runtime).map_err(|error| error.to_string())?;
        let main = context.with(|ctx| {
            let main =
                native::install(&ctx).and_then(|()| Module::import(&ctx, "main.js")?.finish());
            let main: Object = main.catch(&ctx).map_err(|error| error.to_string())?;
            Ok::<_, String>(Persistent::save(&ctx, main))
        })?;
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            |ctx, promise, reason, handled| {
                // With no stack left to note it, the rejection still reaches whoever awaits it.
                let _ = call::<()>(&ctx, "trackRejection", (promise, reason, handled)).catch(&ctx);
            },
        )));
        runtime.run_gc();
        drop(std::hint::black_box(Vec::<u8>::with_capacity(SPARE_HEAP)));
        MACHINE
            .with(|cell| cell.set(Self { context, main }))
            .map_err(|_| "initialised twice".into())
    }

    fn start(code: String, seed: u64, stack_bytes: u32, memory_bytes: u32) -> Status {
        native::seed_random(seed);
        machine(|machine| {
            let runtime = machine.context.runtime();
            runtime.set_max_stack_size(stack_bytes as usize);
            // Reference counts free most garbage. Looking for cycles can wait until memory matters.
            runtime.set_gc_threshold(memory_bytes as usize / 4);
        });
        step(|ctx| match source::prepare(&code) {
            Ok(function) => {
                let mut options = EvalOptions::default();
                options.strict = false;
                options.filename = Some("program.js".into());
                call(ctx, "start", (ctx.eval_with_options::<Function, _>(function, options)?,))
            }
            Err(error) => call(ctx, "refuse", (error.message, error.line)),
        })
    }

    fn resume(number: u64, succeeded: bool, json: String) -> Status {
        step(|ctx| {
            let value: Value = match json::parse(ctx, &json) {
                Some(value) => value,
                None => call(ctx, "parseExactly", (json,))?,
            };
            call(ctx, "settleCall", (number as f64, succeeded, value))
        })
    }

    fn fire_timer(id: u32) -> Status {
        step(|ctx| call(ctx, "fireTimer", (id,)))
    }

    fn uncaught() -> Option<Thrown> {
        enter(|ctx| {
            let Some(thrown) = call::<Option<Object>>(ctx, "uncaught", ())? else {
                return Ok(None);
            };
            Ok(Some(Thrown {
                message: thrown.get("message")?,
                line: thrown.get("line")?,
                out_of_stack: thrown.get("outOfStack")?,
            }))
        })
    }
}

/// Wakes the program, and runs it until every promise that can move has moved.
fn step(wake: impl FnOnce(&Ctx) -> rquickjs::Result<()>) -> Status {
    enter(|ctx| {
        match wake(ctx) {
            Err(rquickjs::Error::Exception) => call(ctx, "fail", (ctx.catch(),))?,
            Err(error) => call(ctx, "refuse", (error.to_string(),))?,
            Ok(()) => {
                if let Err(error) = ctx.drain_jobs() {
                    call::<()>(ctx, "fail", (error.into_value(ctx)?,))?;
                }
            }
        }
        Ok(native::status())
    })
}

fn machine<T>(with: impl FnOnce(&Machine) -> T) -> T {
    MACHINE.with(|cell| with(cell.get().expect("the snapshot is initialised")))
}

/// Traps if the runtime's own JavaScript fails, which takes a program that has broken it.
fn enter<T>(with: impl FnOnce(&Ctx) -> rquickjs::Result<T>) -> T {
    machine(|machine| machine.context.with(|ctx| with(&ctx))).expect("the runtime is intact")
}

/// Calls a function that `main.js` exports.
fn call<'js, T: FromJs<'js>>(
    ctx: &Ctx<'js>,
    name: &str,
    arguments: impl IntoArgs<'js>,
) -> rquickjs::Result<T> {
    let main = machine(|machine| machine.main.clone()).restore(ctx)?;
    main.get::<_, Function>(name)?.call(arguments)
}
