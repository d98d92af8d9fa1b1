//! Ends a connection whose server asks and asks without taking the answers, which would pile up.

use std::sync::Arc;

use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::sync::Semaphore;

/// Several whole batches.
const MOST_UNANSWERED: usize = 1024;

pub(super) struct Bounded<T> {
    transport: T,
    room: Arc<Semaphore>,
}

impl<T> Bounded<T> {
    pub fn new(transport: T) -> Self {
        Self { transport, room: Semaphore::new(MOST_UNANSWERED).into() }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Bounded<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let answers = matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_));
        let (sending, room) = (self.transport.send(message), self.room.clone());
        async move {
            let sent = sending.await;
            room.add_permits(answers.into());
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.transport.receive().await?;
        if let JsonRpcMessage::Request(_) = message {
            self.room.try_acquire().ok()?.forget();
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
