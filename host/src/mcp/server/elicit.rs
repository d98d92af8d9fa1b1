//! Puts a call's requests for approval to the person behind the client.
//!
//! Up to revision 2025-11-25 the server sends a request of its own. From 2026-07-28 it answers
//! the call with its question, and the client sends the call again with the reply. The first
//! attempt is kept waiting meanwhile, so nothing in a program runs twice.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{
        CallToolResponse, ElicitResult, ErrorData, InputRequest, InputRequiredResult,
        InputResponses,
    },
    service::RequestContext,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Offer,
    question::{Asker, PATIENCE, Question},
    reply::reply,
};
use crate::{
    dispatch::{Halt, Session},
    program,
    sandbox::PROGRAMS_AT_ONCE,
    tool::Outcome,
};

/// A client's calls that may wait for a person at once. More are denied.
const MOST_WAITING: usize = 256;
/// A program keeps its instance while it waits, so most places must be left for others.
const MOST_WAITING_PROGRAMS: usize = PROGRAMS_AT_ONCE / 4;
/// Enough for a call that nobody approved to put its denial on record.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// The key of the one question in an answer to a call.
const QUESTION: &str = "approval";

type Context = RequestContext<RoleServer>;
type ParkedCalls = Mutex<HashMap<String, Parked>>;

/// Whether the client can show a form. One that names no mode means forms.
pub(super) fn is_possible(context: &Context) -> bool {
    let modes = context.client_capabilities().and_then(|all| all.elicitation);
    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// Runs the calls of one client that can be asked.
pub(super) struct Elicitor {
    offer: Arc<Offer>,
    session: Session,
    seats: Arc<Semaphore>,
    program_seats: Arc<Semaphore>,
    parked: Arc<ParkedCalls>,
}

struct Running {
    tool: String,
    arguments: String,
    work: BoxFuture<'static, Result<Outcome, Halt>>,
    questions: mpsc::UnboundedReceiver<Question>,
    seat: Option<OwnedSemaphorePermit>,
}

struct Parked {
    running: Running,
    asked: Question,
    expiry: AbortOnDropHandle<()>,
}

impl Elicitor {
    pub fn new(offer: Arc<Offer>, session: Session) -> Self {
        let [seats, program_seats] =
            [MOST_WAITING, MOST_WAITING_PROGRAMS].map(|seats| Arc::new(Semaphore::new(seats)));
        Self { offer, session, seats, program_seats, parked: Arc::default() }
    }

    pub async fn start(
        &self,
        tool: String,
        arguments: String,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (sender, questions) = mpsc::unbounded_channel();
        let name = self.session.thread().user().unwrap_or("mcp client").to_owned();
        let session = self.session.with_approver(Some(Arc::new(Asker { name, sender })));
        let (offer, call) = (self.offer.clone(), (tool.clone(), arguments.clone()));
        let work = async move { offer.call(&session, call.0, call.1).await }.boxed();
        self.drive(Running { tool, arguments, work, questions, seat: None }, context).await
    }

    /// Goes on with the call that `state` stands for. A state works once, and only for its call.
    pub async fn resume(
        &self,
        state: &str,
        (tool, arguments): (&str, &str),
        replies: &InputResponses,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
        let parked = self.parked.lock().remove(state).filter(|Parked { running, .. }| {
            running.tool == tool && parse(&running.arguments) == parse(arguments)
        });
        let Some(Parked { running, asked, .. }) = parked else {
            let cause = "`requestState` was used, has expired or is not this call's; check what has \
                         taken effect before you call again without it";
            return Err(ErrorData::invalid_params(cause, None));
        };
        match replies.get(QUESTION).and_then(|reply| ElicitResult::deserialize(reply).ok()) {
            Some(reply) => asked.answer(&reply),
            None => return Ok(self.park(running, asked).into()),
        }
        self.drive(running, context).await
    }

    async fn drive(
        &self,
        mut running: Running,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let ended = loop {
            let question = tokio::select! {
                biased;
                ended = &mut running.work => break ended,
                Some(question) = running.questions.recv() => question,
            };
            let is_program = running.tool == program::TOOL_NAME;
            let seats = if is_program { &self.program_seats } else { &self.seats };
            running.seat = running.seat.or_else(|| seats.clone().try_acquire_owned().ok());
            if running.seat.is_none() {
                continue;
            }
            if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
                return Ok(self.park(running, question).into());
            }
            tokio::select! {
                ended = &mut running.work => break ended,
                () = question.put_to(&context.peer) => {}
            }
        };
        reply(&self.session, ended).map(Into::into)
    }

    fn park(&self, mut running: Running, asked: Question) -> InputRequiredResult {
        let form = InputRequest::Elicitation(asked.form());
        let state = uuid::Uuid::new_v4().to_string();
        let result =
            InputRequiredResult::new(Some([(QUESTION.into(), form)].into()), Some(state.clone()));
        // A program's other calls hold permits and deadlines, so they must go on running.
        let task = AbortOnDropHandle::new(tokio::spawn(running.work));
        running.work = task.map(|ended| ended.map_err(|error| Halt::Broken(error.into()))?).boxed();
        let expiry = tokio::spawn(expire(Arc::downgrade(&self.parked), state.clone()));
        let parked = Parked { running, asked, expiry: AbortOnDropHandle::new(expiry) };
        self.parked.lock().insert(state, parked);
        result
    }
}

async fn expire(calls: Weak<ParkedCalls>, state: String) {
    tokio::time::sleep(PATIENCE).await;
    let parked = calls.upgrade().and_then(|calls| calls.lock().remove(&state));
    if let Some(Parked { running: Running { work, questions, .. }, asked, expiry }) = parked {
        expiry.detach();
        drop((asked, questions));
        _ = tokio::time::timeout(LAST_WORDS, work).await;
    }
}
